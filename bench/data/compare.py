"""Measures reading data, and fails where a figure misses its bound.

Usage: ./dev build read_bench bin/dl4cpp && python bench/data/compare.py [csv] [stream] [epoch]

csv     Reading tables beside pandas.read_csv.
stream  Peak memory on a streamed file of 200 MB and one of 2 GB, which are written to the temporary folder.
epoch   An epoch of Fashion-MNIST beside its steps times the step time of `dl4cpp bench`.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
REPEATS = 3
BLOCK_ROWS = 10_000


def run(program: str, *arguments: object) -> str:
    command = [str(ROOT / "build/bin" / program), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read(file: Path, stream: bool) -> list[float]:
    """Seconds to open, seconds for an epoch, examples, and peak MB."""
    config = {"train": {"path": str(file), "label": "y", "stream": stream}}
    return [float(word) for word in run("read_bench", json.dumps(config)).split()]


def write_table(file: Path, kind: str, megabytes: int) -> None:
    random = np.random.default_rng(1)
    words = np.array(["north", "south", "east", "west", "far, far away", "São Paulo"])
    if kind == "decimals":
        table = pd.DataFrame(random.normal(size=(BLOCK_ROWS, 20)).round(6))
    elif kind == "pixels":
        table = pd.DataFrame(random.integers(-255, 256, (BLOCK_ROWS // 10, 784)).clip(0))
    else:
        columns = [random.normal(size=BLOCK_ROWS) for _ in range(4)]
        columns += [random.integers(0, 100_000, BLOCK_ROWS) for _ in range(4)]
        table = pd.DataFrame(dict(enumerate(columns + [random.choice(words, BLOCK_ROWS) for _ in range(4)])))
    table = table.add_prefix("x").assign(y=random.choice(["yes", "no"], len(table)))
    header, rows = table.to_csv(index=False).encode().split(b"\n", 1)
    with file.open("wb") as out:
        out.write(header + b"\n")
        while out.tell() < megabytes * 1e6:
            out.write(rows)


def compare_csv(folder: Path) -> bool:
    print(f"| Table of 50 MB | dl4cpp, s | With an epoch of batches, s | pandas {pd.__version__}, s | Speed-up |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for kind in ("decimals", "pixels", "mixed"):
        write_table(file := folder / "table.csv", kind, 50)
        opening, epoch, _, _ = np.median([read(file, False) for _ in range(REPEATS)], axis=0)
        theirs = statistics.median(timeit.repeat(partial(pd.read_csv, file), number=1, repeat=REPEATS))
        ratios.append(theirs / opening)
        print(f"| {kind} | {opening:.2f} | {opening + epoch:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |")
    return min(ratios) >= 1


def compare_stream(folder: Path) -> bool:
    print("| Streamed file, MB | Rows | Opening, s | Epoch, s | Peak memory, MB |\n|--:|--:|--:|--:|--:|")
    peaks = []
    for megabytes in (200, 2000):
        write_table(file := folder / "table.csv", "mixed", megabytes)
        opening, epoch, rows, peak = read(file, True)
        peaks.append(peak)
        print(f"| {megabytes} | {rows:,.0f} | {opening:.1f} | {epoch:.1f} | {peak:.0f} |")
    return peaks[1] <= 1.1 * peaks[0]


def compare_epoch(folder: Path) -> bool:
    config = ROOT / "configs/fashion-lenet.yaml"
    print("| Steps | Epoch, s | Steps times `step_ms`, s | Ratio |\n|--:|--:|--:|--:|")

    ratios = []
    for repeat in range(REPEATS):
        bench = json.loads(run("dl4cpp", "bench", config, "--json"))
        out = folder / f"run-{repeat}"
        command = [ROOT / "build/bin/dl4cpp", "train", config, "--out", out, "--set", "train.epochs=1"]
        progress = subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stderr
        steps = len((out / "history.csv").read_text().splitlines()) - 1
        step = bench["step_ms"] / 1000
        seconds = steps * bench["batch_size"] / float(re.findall(r"([\d,]+) examples/s", progress)[-1].replace(",", ""))
        ratios.append(seconds / (steps * step))
        print(f"| {steps:.0f} | {seconds:.2f} | {steps * step:.2f} | {ratios[-1]:.2f} |")
    return statistics.median(ratios) <= 1.1


def main() -> None:
    comparisons = {"csv": compare_csv, "stream": compare_stream, "epoch": compare_epoch}
    chosen = sys.argv[1:] or list(comparisons)
    if not set(chosen) <= set(comparisons):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        missed = [name for name in chosen if not comparisons[name](Path(folder))]
    if missed:
        sys.exit(f"Missed its bound: {', '.join(missed)}")


if __name__ == "__main__":
    main()
