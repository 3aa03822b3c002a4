"""Compares dl4cpp with TensorFlow on Keras's applications: the outputs, and the time of one image's inference.

Usage: ./dev build && python bench/keras/applications.py --models FOLDER
Needs tensorflow and keras. The models have seeded weights, and are built into FOLDER unless they are there already.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

APPLICATIONS = ["ResNet50", "MobileNetV2", "EfficientNetB0"]
TOLERANCE = 1e-3
ROUNDS = 3


def images(name: str, count: int, random: np.random.Generator) -> np.ndarray:
    """Smooth noise, in the range that the application takes."""
    pixels = tf.image.resize(random.uniform(0, 255, (count, 14, 14, 3)), (224, 224)).numpy()
    return pixels if name.startswith("EfficientNet") else pixels / 127.5 - 1


def build(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    # Logits, since probabilities among 1,000 classes would be within the tolerance whatever they were.
    model = getattr(keras.applications, name)(weights=None, classifier_activation=None)
    # With the statistics that it starts with, a deep network's activations die out or blow up. Take them from a batch.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.3, 0.7, layer.gamma.shape))
            layer.beta.assign(random.normal(0.2, 0.2, layer.beta.shape))
    model(images(name, 4, random), training=True)
    image = images(name, 1, random)
    np.save(folder / f"{name}.input.npy", image)
    np.save(folder / f"{name}.keras-output.npy", model(image))
    model.save(folder / f"{name}.keras")


def compare(name: str, options: argparse.Namespace) -> bool:
    model, given, expected, ours = (
        options.models / f"{name}.{suffix}" for suffix in ("keras", "input.npy", "keras-output.npy", "output.npy")
    )
    loaded = keras.saving.load_model(model)
    infer = tf.function(lambda x: loaded(x, training=False))
    image = tf.constant(np.load(given))
    for _ in range(5):
        infer(image)

    def dl4cpp(*words: object) -> bytes:
        command = [options.dl4cpp, *words, "--threads", options.threads]
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout

    # The two take turns, so that both meet the same load on the machine.
    seconds = options.seconds / ROUNDS
    our_times, their_times = [], []
    for _ in range(ROUNDS):
        report = dl4cpp("bench", model, "--inference", "--json", "--set", "train.batch_size=1", "--seconds", seconds)
        our_times.append(json.loads(report)["step_ms"])
        times = []
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            infer(image).numpy()
            times.append(1000 * (time.perf_counter() - start))
        their_times.append(statistics.median(times))

    dl4cpp("run", model, "--input", given, "--output", ours)
    logits = np.load(expected)
    error = np.abs(np.load(ours) - logits).max()
    mine, theirs = statistics.median(our_times), statistics.median(their_times)
    print(
        f"| {name} | {error:.1e} | {logits.std():.2f} | {mine:.1f} | {theirs:.1f} | {theirs / mine:.2f} |", flush=True
    )
    return bool(error <= TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=APPLICATIONS, help="of keras.applications, for 224x224 images")
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--dl4cpp", default="build/bin/dl4cpp")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=3, help="of timing for each model and framework")
    parser.add_argument("--only-build", action="store_true")
    options = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)

    options.models.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        if not (options.models / f"{name}.keras").exists():
            build(name, options.models)
    if options.only_build:
        return
    print(f"| Model | Largest error | Logits' deviation | dl4cpp, ms | TensorFlow {tf.__version__}, ms | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|")
    matches = [compare(name, options) for name in options.names]
    if not all(matches):
        sys.exit(f"An error is above {TOLERANCE}.")


if __name__ == "__main__":
    main()
