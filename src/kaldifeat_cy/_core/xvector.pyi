import numpy as np
from numpy.typing import NDArray

MAX_TAPS: int

def place_chunks(num_frames: int, chunk_size: int, context: int) -> NDArray[np.int64]: ...
def add_row_sums(
    matrix: NDArray[np.float32], ranges: NDArray[np.int64], step: int, sums: NDArray[np.float64]
) -> None: ...

class Affine:
    stride: int
    def __init__(self, weights: NDArray[np.float32], bias: NDArray[np.float32], relu: bool) -> None: ...
    def apply(
        self, matrix: NDArray[np.float32], ranges: NDArray[np.int64], dilation: int, out: NDArray[np.float32]
    ) -> None: ...
