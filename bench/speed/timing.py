"""What the peers share: each network's data, and a clock that works as `dl4cpp bench` does."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

THREADS = 2
BATCHES = 32
VOCABULARY = 2000


@dataclass(frozen=True)
class Task:
    batch: int
    example: tuple[int, ...]  # Channels last.
    classes: int
    tokens: bool = False
    label_per_step: bool = False

    def draw(self, batch: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        random = np.random.default_rng(0)
        shape = (batch or self.batch, *self.example)
        return [
            (
                random.integers(VOCABULARY, size=shape) if self.tokens else random.standard_normal(shape, np.float32),
                random.integers(self.classes, size=shape[: 2 if self.label_per_step else 1]),
            )
            for _ in range(BATCHES)
        ]


TASKS = {
    "tabular": Task(32, (32,), 4),
    "mlp": Task(128, (784,), 10),
    "lenet": Task(64, (28, 28, 1), 10),
    "resnet": Task(64, (32, 32, 3), 10),
    "lstm": Task(32, (50, 77), 77, label_per_step=True),
    "local": Task(64, (28, 28, 1), 10),
    "transformer": Task(32, (64,), 4, tokens=True),
}


def print_median(call: Callable[[int], object], seconds: float) -> None:
    """Times `call(number of a batch)`, after one call to compile and a fifth of the time to warm up."""
    call(0)
    for span in (seconds / 5, seconds):
        times: list[float] = []
        while len(times) < 5 or sum(times) < span:
            start = time.perf_counter()
            call(len(times) % BATCHES)
            times.append(time.perf_counter() - start)
    print(json.dumps({"step_ms": 1000 * statistics.median(times)}))
