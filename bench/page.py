"""The rows that docs/performance.md shows, and writing its table and chart."""

import re
from collections.abc import Mapping

from harness import ROOT, Row, format_time

PAGE = ROOT / "docs" / "performance.md"

# For each heading: the part, a pattern for the row's name, and the words on the page.
SHOWN = {
    "From samples": [
        ("spectral", "fbank, 10 s", "80-bin fbank, 10 s"),
        ("spectral", "fbank, batch of 1,000.*", "The same, 1,000 clips of 0.3 to 2 s"),
        ("spectral", "fbank stream, 100 ms pieces", "The same, 10 s streamed in 100 ms pieces"),
        ("presets", "preset whisper, 10 s", "Whisper's input, 10 s"),
        ("presets", "preset parakeet, 10 s", "Parakeet's input, 10 s"),
        ("presets", "MelSpectrogram at its defaults, 10 s", "Mel spectrogram, 10 s"),
    ],
    "From a file of 12 s to fbank": [
        ("audio", "WAV, 16 kHz, 12 s", "WAV, 16 kHz"),
        ("audio", "WAV, 44.1 kHz stereo, 12 s", "WAV, 44.1 kHz stereo"),
        ("audio", "FLAC, 16 kHz, 12 s", "FLAC, 16 kHz"),
        ("audio", "MP3, 48 kHz, 12 s", "MP3, 48 kHz"),
        ("audio", "M4A, 12 s", "M4A, 48 kHz"),
        ("audio", "fbank at speed 0.9, 12 s", "From samples, with speed perturbation 0.9"),
    ],
    "Adapters, on 10 s": [
        ("huggingface", "accelerated Whisper, 10 s", "Whisper's feature extractor"),
        ("huggingface", "accelerated SeamlessM4T, 10 s", "SeamlessM4T's feature extractor"),
        ("pytorch", "torchaudio adapter, fbank, 10 s", "`kaldi.fbank`"),
        ("pytorch", "MelSpectrogram, 512 points, 1 x 10 s", "`transforms.MelSpectrogram`"),
        ("adapters", "lhotse's Fbank, 10 s", "lhotse's `Fbank`"),
        ("adapters", "OnlineFbank, 10 s as arrays of 100 ms", "`OnlineFbank`, frame by frame"),
    ],
    "Tools": [
        ("spectral", "compute-mfcc-feats, 1 h of utterances", "`compute-mfcc-feats`, 1 h"),
        ("tables", "compute-mfcc-feats, reverberated, 0.5 s rooms, .* 2 to 15 s", "The same, reverberated, 20 min"),
        ("pitch", "compute-kaldi-pitch-feats, 1 h", "`compute-kaldi-pitch-feats`, 1 h"),
        ("online", "ivector-extract-online2, 30 min", "`ivector-extract-online2`, 30 min"),
        ("online", "online2-wav-dump-features, 30 min", "`online2-wav-dump-features`, 30 min"),
        ("xvector", "nnet3-xvector-compute, 30 min", "`nnet3-xvector-compute`, 30 min"),
        ("xvector", "nnet3-xvector-compute-batched, 30 min", "`nnet3-xvector-compute-batched`, 30 min"),
        ("speakers", "PLDA scores, .* among 5,000 vectors", "PLDA scores, 500,000 trials"),
        ("speakers", "dense scores and clustering, 1 x .* energy 0.1", "Scoring and clustering 3,000 windows"),
        ("corpus", "extract, fbank, .* of WAV, two jobs", "`extract`, 10 h of WAV, two jobs"),
    ],
}


def patterns() -> dict[str, str]:
    """For each part with rows on the page, a BENCH_ONLY that picks them."""
    rows = [row for section in SHOWN.values() for row in section]
    return {part: f"^({'|'.join(name for owner, name, _ in rows if owner == part)})$" for part, _, _ in rows}


def _draw(rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.25 * len(rows) + 0.7), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(rows)), [row.ratio - 1 for row in rows], left=1, color="#30486b")
    for place, row in enumerate(rows):
        axes.text(1.04 * max(row.ratio, 1), place, row.peer, fontsize="x-small", va="center")
    axes.set(xscale="log", xlabel="times as fast as the peer", xlim=(0.7, 300), ylim=(len(rows), -1))
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], [str(tick) for tick in ticks])
    axes.set_yticks(range(len(rows)), [row.name.replace("`", "") for row in rows], fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)


def write_page(results: Mapping[str, list[Row]]) -> None:
    """Replace what stands between the page's two marks, and its chart."""
    lines, shown = ["| Work | Our time | Peer | Speed-up |", "|---|---|---|---|"], []
    for heading, wanted in SHOWN.items():
        lines.append(f"| **{heading}** | | | |")
        for part, name, words in wanted:
            (row,) = (row._replace(name=words) for row in results[part] if re.fullmatch(name, row.name))
            ratio = f"{row.ratio:.1f}" if row.ratio < 10 else f"{row.ratio:.0f}"
            lines.append(f"| {words} | {format_time(row.our_seconds)} | {row.peer} | {ratio}× |")  # noqa: RUF001
            shown.append(row)
    table = "\n".join(["", *lines, "", ""])
    text = re.sub(r"(?s)(?<=<!-- table -->\n).*(?=<!-- end -->)", table, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
    _draw(shown)
