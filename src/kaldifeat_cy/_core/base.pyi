from collections.abc import Mapping, Sequence

__version__: str

def simd_level() -> str: ...
def check_option(
    name: str, value: bool | int | float | str, minimum: float, maximum: float, choices: Sequence[str]
) -> None: ...

class OptionTable:
    def rows(self) -> list[tuple[str, bool | int | float | str, str, float, float, tuple[str, ...]]]: ...

class NativeOptions:
    def __init__(self, table: OptionTable, values: Mapping[str, bool | int | float | str]) -> None: ...
