"""The CMVN, delta, splicing, transform and VAD tools against Kaldi's, on 10 h of features, net of start-up."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kaldifeat_cy as kf
from harness import SCALE, Row, compare_tool, report, scratch, utterances
from kaldifeat_cy.io.tables import write_object

SINK = "ark:/dev/null"
SPEAKER_SIZE = 20

COMMANDS = {
    "compute-cmvn-stats": ["scp:feats.scp", SINK],
    "compute-cmvn-stats, by speaker": ["--spk2utt=ark:spk2utt", "scp:feats.scp", SINK],
    "apply-cmvn, by speaker": ["--utt2spk=ark:utt2spk", "ark:cmvn.ark", "scp:feats.scp", SINK],
    "apply-cmvn, with variances": ["--norm-vars", "--utt2spk=ark:utt2spk", "ark:cmvn.ark", "ark:feats.ark", SINK],
    "apply-cmvn, switched off, compressed": ["--norm-means=false", "ark:cmvn.ark", "ark:compressed.ark", SINK],
    "apply-cmvn-sliding": ["--center", "--cmn-window=300", "ark:feats.ark", SINK],
    "apply-cmvn-sliding, with variances": ["--norm-vars", "ark:feats.ark", SINK],
    "add-deltas": ["ark:feats.ark", SINK],
    "splice-feats": ["ark:feats.ark", SINK],
    "transform-feats": ["final.mat", "ark:feats.ark", SINK],
    "transform-feats, by speaker": ["--utt2spk=ark:utt2spk", "ark:fmllr.ark", "ark:feats.ark", SINK],
    "compute-vad": ["--vad-frames-context=2", "scp:feats.scp", SINK],
    "select-voiced-frames": ["ark:feats.ark", "scp,s,cs:vad.scp", SINK],
}


def write_tables(folder: Path, dim: int) -> None:
    """Ten minutes of MFCCs, repeated, and all that the tools need with them."""
    clips = kf.Mfcc(num_ceps=dim, num_mel_bins=max(dim, 23)).batch(utterances(600))
    keys = [f"utt{index:06}" for index in range(round(len(clips) * 60 * SCALE))]
    speakers = {f"spk{first:06}": keys[first : first + SPEAKER_SIZE] for first in range(0, len(keys), SPEAKER_SIZE)}
    features = {key: clips[index % len(clips)] for index, key in enumerate(keys)}
    matrix = np.random.RandomState(0).standard_normal((dim, dim + 1)).astype(np.float32)

    def write(specifier: str, values: dict[str, object], kind: str = "array", compress: bool = False) -> None:
        with kf.TableWriter(specifier.format(folder), kind, compress=compress) as writer:
            for key, value in values.items():
                writer[key] = value

    write("ark,scp:{0}/feats.ark,{0}/feats.scp", features)
    write("ark:{}/compressed.ark", features, compress=True)
    write("ark,scp:{0}/vad.ark,{0}/vad.scp", {key: kf.compute_vad(value) for key, value in features.items()})
    write("ark:{}/spk2utt", speakers, "tokens")
    write("ark:{}/utt2spk", {key: speaker for speaker, own in speakers.items() for key in own}, "token")
    write("ark:{}/cmvn.ark", {speaker: kf.compute_cmvn_stats(features[own[0]]) for speaker, own in speakers.items()})
    write("ark:{}/fmllr.ark", dict.fromkeys(speakers, matrix))
    write_object(folder / "final.mat", matrix)


def rows() -> Iterator[Row]:
    for dim in (13, 40, 80):
        with scratch() as folder:
            write_tables(folder, dim)
            for name, arguments in COMMANDS.items():
                tool = name.split(",")[0]
                yield from compare_tool(f"{name}, {dim} columns", tool, *arguments, target=1, net=True, cwd=folder)


if __name__ == "__main__":
    report(rows())
