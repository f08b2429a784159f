from collections.abc import Callable, Iterable
from typing import Any

def encode_token(token: str, what: str = "a token") -> bytes: ...

class Writer:
    _position: int
    _closed: bool
    _last_key: str | None
    def __init__(
        self,
        encode: Callable[[Any, bool], Iterable[Any]],
        binary: bool,
        write: Callable[[Any], int] | None,
        indexed: bool,
    ) -> None: ...
    def __setitem__(self, key: str, value: Any) -> None: ...
