"""Make the archives in tests/golden/tables with Kaldi, which must be on PATH: python tests/golden/make_tables.py"""

import subprocess
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "tables"


def copy_feats(*args):
    subprocess.run(["copy-feats", *args], cwd=FOLDER, check=True)


def main():
    random = np.random.RandomState(0)
    matrices = {f"rows{rows}": random.standard_normal((rows, 3)) * 20 for rows in (1, 2, 3, 4, 5, 8, 9, 41)}
    matrices |= {"constant": np.full((10, 2), -3.5), "unit": random.uniform(-0.1, 1.1, (12, 2))}
    matrices["scales"] = random.standard_normal((9, 4)) * [1e-7, 1e-3, 1e5, 1e9]
    FOLDER.mkdir(exist_ok=True)
    with open(FOLDER / "text.ark", "w") as file:
        for key, matrix in matrices.items():
            print(key, "[", " ; ".join(" ".join(map(repr, row)) for row in matrix.tolist()), "]", file=file)
    copy_feats("ark:text.ark", "ark:plain.ark")
    copy_feats("ark:plain.ark", "ark,t:text.ark")
    for method in range(1, 8):
        copy_feats("--compress", f"--compression-method={method}", "ark:plain.ark", f"ark:method{method}.ark")
        copy_feats(f"ark:method{method}.ark", f"ark:method{method}-expanded.ark")


if __name__ == "__main__":
    main()
