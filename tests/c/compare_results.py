"""Compare what the C tests recorded in one build folder with another's: compare_results.py [--exact] EXPECTED ACTUAL.

Every level is held to the baseline level of EXPECTED within rounding, or with --exact to the same level bit for bit.
"""

import argparse
from pathlib import Path

import numpy as np

# As a share of a result's largest value.
TOLERANCE = 2e-4


def read(path):
    return [(name, np.array(values, float)) for name, *values in map(str.split, path.read_text().splitlines())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exact", action="store_true")
    parser.add_argument("expected", type=Path)
    parser.add_argument("actual", type=Path)
    arguments = parser.parse_args()
    paths = sorted(arguments.actual.glob("tests/c/*.results"))
    assert paths, f"no test has run in {arguments.actual}"
    worst = 0
    for path in paths:
        twin = path.name if arguments.exact else f"{path.name.split('.')[0]}.baseline.results"
        for (name, actual), (_, expected) in zip(read(path), read(arguments.expected / "tests/c" / twin), strict=True):
            error = np.abs(actual - expected).max() / np.abs(expected).max()
            assert error <= (0 if arguments.exact else TOLERANCE), f"{path}: {name} differs by {error:.2g}"
            worst = max(worst, error)
    print(f"{len(paths)} files of results agree within {worst:.2g}")


if __name__ == "__main__":
    main()
