"""What the peers share: each network's data, and a clock that works as `dl4cpp bench` does."""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

THREADS = 2
BATCHES = 32
# MobileNetV2's stages: the expansion, the channels, how many blocks, and the stride of the first.
MOBILENET = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
RESNET18 = [64, 64, 128, 128, 256, 256, 512, 512]


@dataclass(frozen=True)
class Task:
    batch: int
    example: tuple[int, ...]  # Channels last.
    classes: int
    tokens: int = 0  # The size of the vocabulary, if the input is text.
    label_per_step: bool = False

    def draw(self, batch: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        random = np.random.default_rng(0)
        shape = (batch or self.batch, *self.example)
        return [
            (
                random.integers(self.tokens, size=shape) if self.tokens else random.standard_normal(shape, np.float32),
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
    "transformer": Task(32, (64,), 4, tokens=2000),
    "gpt": Task(8, (128,), 10000, tokens=10000, label_per_step=True),
    "gru": Task(32, (300, 9), 12),
    "mobilenet": Task(16, (224, 224, 3), 1000),
    "resnet18": Task(16, (224, 224, 3), 1000),
    "textcnn": Task(32, (256,), 5, tokens=60000),
    "wide": Task(512, (120,), 10),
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
