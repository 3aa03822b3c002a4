"""Prints a table of dl4cpp's and NumPy's times for the same tensor ops on 16M floats.

Usage: ./dev build tensor_bench && python bench/tensors/compare.py build/bin/tensor_bench [THREADS]
"""

import statistics
import subprocess
import sys
import timeit
from collections.abc import Iterator

import numpy as np

SIDE = 4096
REPEATS = 5
ROUNDS = 3


def one_round(command: list[str], names: dict[str, object]) -> Iterator[tuple[str, float, float]]:
    """Each expression with dl4cpp's time and NumPy's. They take turns, since a shared machine's speed drifts."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        for line in program.stdout or []:
            expression, ours = line.split("\t")
            theirs = timeit.repeat(expression, number=1, repeat=REPEATS + 1, globals=names)[1:]
            yield expression, float(ours), 1000 * statistics.median(theirs)
            print(file=program.stdin, flush=True)
    if program.returncode != 0:
        sys.exit(f"{command[0]} failed")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    a, b = np.random.default_rng(1).random((2, SIDE, SIDE), np.float32) + 0.5
    names = {name: getattr(np, name) for name in np.__all__} | {"a": a, "b": b, "mask": a > b}
    names |= {"halves": a.astype(np.float16), "doubles": a.astype(np.float64), "bytes": a.astype(np.uint8)}
    rounds = [list(one_round(sys.argv[1:], names)) for _ in range(ROUNDS)]

    print(f"| Op | dl4cpp, ms | NumPy {np.__version__}, ms | Speed-up |\n|---|--:|--:|--:|")
    for rows in zip(*rounds, strict=True):
        ours, theirs = (statistics.median(row[1] for row in rows), statistics.median(row[2] for row in rows))
        print(f"| `{rows[0][0]}` | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
