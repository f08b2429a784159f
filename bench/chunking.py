"""UtteranceSplitter against Kaldi's class called from C++, on utterances of 2 to 15 s."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kaldifeat_cy as kf
from harness import ROOT, SCALE, Row, measure, report, scratch, wanted

sys.path.append(str(ROOT / "tests"))
from support import as_flags, build_kaldi_program

CONFIGS = {
    "150,110,100 by 3": {"num_frames": "150,110,100", "frame_subsampling_factor": 3, "left_context": 30},
    "140,100,160": {"num_frames": "140,100,160"},
    "150,110,100 overlapping by 30": {"num_frames": "150,110,100", "num_frames_overlap": 30},
    "8": {"num_frames": "8"},
}


def kaldi_seconds(peer: Path, options: dict[str, object], lengths: list[int]) -> float:
    text = " ".join(map(str, lengths))
    done = subprocess.run([peer, "--time", *as_flags(options)], input=text, capture_output=True, text=True, check=True)
    return float(done.stdout)


def rows_for(name: str, options: dict[str, object], peer: Path) -> Iterator[Row]:
    splitter = kf.UtteranceSplitter(**options)
    count = round(SCALE * (100_000 if name == "8" else 1_000_000))  # size 8 makes about 100 chunks of each
    lengths = np.random.RandomState(0).randint(200, 1501, count)
    some = lengths[:10_000].tolist()

    def one_by_one() -> None:
        for length in some:
            splitter.get_chunks_for_utterance(length)

    theirs = kaldi_seconds(peer, options, lengths.tolist())
    bulk, single = measure(lambda: splitter.split_many(lengths), one_by_one)
    yield Row(f"split_many, {count:,} utterances, {name}", "Kaldi C++", bulk, theirs, 20)
    yield Row(f"get_chunks_for_utterance, {name}", "Kaldi C++", single / len(some), theirs / count, 2)


def rows() -> Iterator[Row]:
    chosen = [name for name in CONFIGS if wanted(f"split_many get_chunks_for_utterance {name}")]
    with scratch() as folder:
        if chosen:
            build_kaldi_program(ROOT / "bench" / "splitter_peer.cc", folder / "peer", "nnet3", "util", "base")
        for name in chosen:
            yield from rows_for(name, CONFIGS[name], folder / "peer")


if __name__ == "__main__":
    report(rows())
