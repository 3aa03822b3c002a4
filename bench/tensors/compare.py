"""Prints a table of dl4cpp's and NumPy's times for the same tensor ops on 16M floats.

Usage: ./dev build tensor_bench && python bench/tensors/compare.py build/bin/tensor_bench [THREADS]
"""

import statistics
import subprocess
import sys
import timeit

import numpy as np

SIDE = 4096
REPEATS = 5


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    lines = subprocess.run(sys.argv[1:], check=True, capture_output=True, text=True).stdout.splitlines()
    a, b = np.random.default_rng(1).random((2, SIDE, SIDE), np.float32) + 0.5
    names = {name: getattr(np, name) for name in np.__all__} | {"a": a, "b": b, "mask": a > b}
    names |= {"halves": a.astype(np.float16), "doubles": a.astype(np.float64), "bytes": a.astype(np.uint8)}

    print(f"| Op | dl4cpp, ms | NumPy {np.__version__}, ms | Speed-up |\n|---|--:|--:|--:|")
    for line in lines:
        expression, ours = line.split("\t")
        theirs = 1000 * statistics.median(timeit.repeat(expression, number=1, repeat=REPEATS + 1, globals=names)[1:])
        print(f"| `{expression}` | {float(ours):.1f} | {theirs:.1f} | {theirs / float(ours):.2f} |")


if __name__ == "__main__":
    main()
