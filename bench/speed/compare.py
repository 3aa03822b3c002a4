#!/usr/bin/env python3
"""Times dl4cpp beside PyTorch and JAX (training) or ONNX Runtime (inference), on two cores and in alternating rounds.

The peers are installed from conda-forge with micromamba when they are first needed.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("DL4CPP_CACHE", Path.home() / ".cache/dl4cpp"))
PACKAGES = {
    "torch": ["pytorch-cpu", "setuptools"],
    "jax": ["jax", "jaxlib=*=cpu*", "optax"],
    "onnx": ["pytorch-cpu", "onnx", "onnxruntime=*=*cpu"],
}
SETS = {
    "small": ["tabular", "mlp", "lenet", "resnet", "lstm", "local", "transformer"],
    "large": ["gpt", "gru", "mobilenet", "resnet18", "textcnn", "wide"],
}

# The peers allocate at every step, and are much faster if glibc does not hand the memory back in between.
KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    "MALLOC_TOP_PAD_": str(2**28),
}

Command = list[object]


def peer(name: str, script: str) -> Command:
    prefix = CACHE / f"peer-{name}"
    if not prefix.exists():
        options = ["--yes", "--quiet", "--channel=conda-forge", f"--prefix={prefix}"]
        subprocess.run(["micromamba", "create", *options, "python=3.13", *PACKAGES[name]], check=True)
    return [prefix / "bin/python", "-B", "-Wignore", FOLDER / script]


def contestants(network: str, options: argparse.Namespace) -> dict[str, Command]:
    ours = [options.program, "bench", FOLDER / f"networks/{network}.yaml", "--threads=2", "--json"]
    ours.append(f"--seconds={options.seconds}")
    if batch := options.inference:
        return {
            "dl4cpp": [*ours, "--inference", f"--set=train.batch_size={batch}"],
            "ONNX Runtime": [*peer("onnx", "with_torch.py"), network, options.seconds, "onnx", batch],
        }
    torch = [*peer("torch", "with_torch.py"), network, options.seconds]
    return {
        "dl4cpp": [*ours, f"--precision={options.precision}"],
        "PyTorch": [*torch, "eager", options.precision],
        "torch.compile": [*torch, "compiled", options.precision],
        "JAX": [*peer("jax", "with_jax.py"), network, options.seconds, options.precision],
    }


def measure(command: Command, environment: dict[str, str]) -> tuple[float, float]:
    """Milliseconds a step, and the peak resident megabytes."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(words)}")
    return json.loads(output.splitlines()[-1])["step_ms"], usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "networks", nargs="*", metavar="NETWORK", default=list(SETS), help="one of networks/, or the set small or large"
    )
    parser.add_argument("--program", type=Path, default=FOLDER.parents[1] / "build/bin/dl4cpp")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--inference", type=int, metavar="BATCH", help="time inference at this batch size")
    parser.add_argument("--memory", action="store_true", help="give peak memory, with the allocator's own settings")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    column, unit, environment = (1, "MB", {}) if options.memory else (0, "ms", KEEP_MEMORY)
    ratios = []
    for network in (one for given in options.networks for one in SETS.get(given, [given])):
        commands = contestants(network, options)
        rounds = [[measure(run, environment)[column] for run in commands.values()] for _ in range(options.rounds)]
        ours, *others = medians = [statistics.median(results) for results in zip(*rounds, strict=True)]
        ratios.append(min(others) / ours)
        cells = "  ".join(f"{name} {median:.4g} {unit}" for name, median in zip(commands, medians, strict=True))
        print(f"{network:12} {ratios[-1]:5.2f}x  {cells}", flush=True)
    print(f"geometric mean of the best peer over dl4cpp: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
