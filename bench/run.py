"""Run the benchmarks, list the worst ratios, and on request write the tables and chart of docs/performance.md."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from harness import ONE_THREAD, ROOT, Row, format_time

PARTS = ["spectral", "native", "pitch", "tables", "postprocess", "online", "chunking", "xvector", "presets", "corpus"]
PARTS += ["sweep", "growth"]
RESULTS = ROOT / "build" / "bench"
PAGE = ROOT / "docs" / "performance.md"
NOT_PEERS = ("our ", "one thread", "ten times", "products alone", "decoding alone", "importing NumPy")


def run(part: str) -> None:
    """In a process of its own, so that one part's imports and heap do not affect the next."""
    print(f"\n{part}", flush=True)
    environment = os.environ | ONE_THREAD | {"BENCH_JSON": str(RESULTS / f"{part}.json")}
    subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py")], env=environment, check=True)


def load(part: str) -> list[Row]:
    path = RESULTS / f"{part}.json"
    return [Row(*fields) for fields in json.loads(path.read_text())] if path.exists() else []


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 3 else f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}"


def markdown(lines: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [lines[0], ["---"] * len(lines[0]), *lines[1:]])


def table(rows: list[Row]) -> str:
    lines = [["Work", "Ours", "Beside", "Its time", "Speed-up", "Goal", "Memory"]]
    for row in rows:
        goal = f"{row.target:.2g}×" + " **missed**" * (row.ratio < row.target) if row.target else ""  # noqa: RUF001
        times = format_time(row.our_seconds), row.peer, format_time(row.peer_seconds)
        lines.append([row.name, *times, f"{format_ratio(row.ratio)}×", goal, row.note])  # noqa: RUF001
    return markdown(lines if any(row.note for row in rows) else [line[:-1] for line in lines])


def sweep_table(rows: list[Row]) -> str:
    """The lowest and highest ratio over the rates, or over the random options."""
    cells: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        feature, size, interface, _ = row.name.split(", ")
        cells[f"{feature}, {size}"][interface].append(row)
    lines = [["Work", *next(iter(cells.values())), "Closest peer"]]
    for work, by_interface in cells.items():
        ratios = [sorted(row.ratio for row in cell) for cell in by_interface.values()]
        closest = min((row for cell in by_interface.values() for row in cell), key=lambda row: row.ratio)
        lines.append([work, *(f"{format_ratio(r[0])} to {format_ratio(r[-1])}" for r in ratios), closest.peer])
    return markdown(lines)


def draw_chart(results: dict[str, list[Row]]) -> None:
    from matplotlib.figure import Figure

    ratios = {part: [r.ratio for r in rows if not r.peer.startswith(NOT_PEERS)] for part, rows in results.items()}
    ratios = {part: values for part, values in ratios.items() if values}
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(ratios.values()):
        axes.scatter(values, [place + 0.05 * (i % 7 - 3) for i in range(len(values))], s=12, color="C0", alpha=0.6)
    for ratio, style in ((1, "-"), (2, "--")):
        axes.axvline(ratio, color="0.4", linestyle=style, linewidth=1)
    axes.set(xscale="log", xlabel="times as fast as the peer; each dot is one benchmark")
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20, 50, 100], [f"{tick:g}" for tick in ticks])
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)


def write_page(results: dict[str, list[Row]]) -> None:
    """Replace what stands between <!-- PART --> and <!-- end -->."""
    page = PAGE.read_text(encoding="utf-8")
    for part, rows in results.items():
        if rows:
            text = (sweep_table if part == "sweep" else table)(rows)
            page = re.sub(rf"(?s)(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", f"\n{text}\n", page, count=1)
    PAGE.write_text(page, encoding="utf-8")
    draw_chart(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--no-run", action="store_true", help="use the results that the last runs left in build/bench")
    parser.add_argument("--write", action="store_true", help="rewrite docs/performance.md from those results")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    for part in [] if arguments.no_run else arguments.parts or PARTS:
        run(part)
    rows = [row for part in arguments.parts or PARTS for row in load(part) if row.target]
    print("\nClosest to their goals:", *sorted(rows, key=lambda row: row.ratio / row.target)[:20], sep="\n")
    if arguments.write:
        write_page({part: load(part) for part in PARTS})


if __name__ == "__main__":
    main()
