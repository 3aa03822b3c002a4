#!/usr/bin/env python3
"""Prints how a config's training step speeds up with the thread count, and which of its kernels hold that back.

The serial share is Karp and Flatt's: the s for which Amdahl's law gives the speed-up that was measured. It takes in
waiting for memory too.
"""

import argparse
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
KERNELS_SHOWN = 5


def measure(options: argparse.Namespace, config: Path, threads: int) -> tuple[float, Counter[str]]:
    """Returns the milliseconds of a step, and those of each op in it, from the quickest of the rounds."""
    command = [options.program, "bench", config, f"--threads={threads}", f"--seconds={options.seconds}"]
    runs = [json.loads(subprocess.check_output([*command, "--profile", "--json"])) for _ in range(options.rounds)]
    best = min(runs, key=lambda run: run["step_ms"])
    ops: Counter[str] = Counter()
    for entry in best["profile"]:
        ops[entry["op"]] += entry["ms_per_step"]
    return best["step_ms"], ops


def serial_ms(alone: float, shared: float, threads: int) -> float:
    """Solves shared = serial + (alone - serial) / threads."""
    return max(0.0, (threads * shared - alone) / (threads - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path, metavar="CONFIG", help="those in networks/ by default")
    parser.add_argument("--program", type=Path, default=FOLDER.parents[1] / "build/bin/dl4cpp")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    counts = sorted({cores, *(2**power for power in range(1, cores.bit_length()))} - {1})

    for config in options.configs or sorted(FOLDER.glob("networks/*.yaml")):
        alone, ops_alone = measure(options, config, 1)
        print(f"{config.stem}: {alone:.4g} ms on one thread")
        for threads in counts:
            shared, ops = measure(options, config, threads)
            serial = {op: serial_ms(ops_alone[op], ms, threads) / alone for op, ms in ops.items() if op in ops_alone}
            worst = sorted(serial, key=serial.__getitem__, reverse=True)[:KERNELS_SHOWN]
            print(
                f"{threads:4} threads {alone / shared:5.2f}x, serial {serial_ms(alone, shared, threads) / alone:4.0%}:",
                ", ".join(f"{op} {serial[op]:.1%}" for op in worst),
                flush=True,
            )


if __name__ == "__main__":
    main()
