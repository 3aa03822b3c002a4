"""Prints how much faster two ranks of one thread train than one process of one thread, and what communication costs.

Usage: ./dev exec python3 bench/mpi/scaling.py build/bin/dl4cpp CONFIG...

Each figure is the median over several rounds of `dl4cpp bench`, and the rounds are interleaved. "Apart" is two
processes that train at the same time on half batches and never communicate, which is the best that two ranks could do.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROUNDS = 5
MPIRUN = ["mpirun", "--allow-run-as-root", "-np", "2", "--mca", "pml", "ob1"]
SHARED_MEMORY = [*MPIRUN, "--mca", "btl", "self,sm"]
LOOPBACK = [*MPIRUN, "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]


def slowest(*commands: list[str]) -> Any:
    """Runs the commands at the same time, and gives the result with the longest step."""
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
    outputs = [job.communicate()[0] for job in jobs]
    if any(job.returncode for job in jobs):
        sys.exit(f"{' '.join(commands[0])} failed")
    return max(map(json.loads, outputs), key=lambda result: result["step_ms"])


def row(program: str, config: str) -> str:
    bench = [program, "bench", config, "--threads", "1", "--seconds", "1", "--json"]
    rounds = []
    for _ in range(ROUNDS):
        one = slowest(bench)
        half = [*bench, "--set", f"train.batch_size={one['batch_size'] // 2}"]
        results = one, slowest(half, half), slowest(SHARED_MEMORY + bench), slowest(LOOPBACK + bench)
        rounds.append([result["step_ms"] for result in results])
    alone, *others = (statistics.median(times) for times in zip(*rounds, strict=True))
    cells = [f"{time:.2f} ms ({alone / time:.2f}x)" for time in others]
    return f"| {Path(config).stem} | {alone:.2f} ms | {' | '.join(cells)} |"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print("| Workload | One process | Two apart | Two ranks, shared memory | Two ranks, TCP |\n|---|--:|--:|--:|--:|")
    for config in sys.argv[2:]:
        print(row(sys.argv[1], config), flush=True)


if __name__ == "__main__":
    main()
