"""Holds dl4cpp to TensorFlow on seeded random graphs, frozen as a user would freeze them.

Usage: python tests/interop/tensorflow/check_random.py build/bin/dl4cpp [--first SEED] [--count N] [--keep FOLDER]

Each graph is a chain of a few ops or Keras layers with random attributes. Some inputs hold NaN and infinities. The
exit status is 1 if any result differs or is refused.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


class Steps:
    """Each public method draws a function that may suit a tensor of the given shape."""

    def __init__(self, random, shape):
        self._random = random
        self._shape = list(shape)

    def _pick(self, *choices):
        return choices[self._random.integers(len(choices))]

    def _int(self, low, high):
        return int(self._random.integers(low, high + 1))

    def _flag(self):
        return self._pick(False, True)

    def _axis(self):
        return self._int(-len(self._shape), len(self._shape) - 1)

    def _real(self, *shape):
        return self._random.normal(size=shape).astype("f")

    def unary(self):
        names = "abs ceil erf expm1 floor log1p round sign softplus sigmoid tanh reciprocal_no_nan log_sigmoid sqrt"
        activations = tf.nn.relu, tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.silu, tf.nn.gelu, tf.nn.leaky_relu
        return self._pick(*activations, *(getattr(tf.math, name) for name in names.split()))

    def binary(self):
        names = "add maximum minimum floormod floordiv divide_no_nan multiply_no_nan squared_difference xlogy less"
        function = getattr(tf.math, self._pick(*names.split()))
        other = self._real(*[self._pick(1, size) for size in self._shape]).round(self._pick(0, 3))
        swaps = self._flag()
        return lambda x: function(other, x) if swaps else function(x, other)

    def reduce(self):
        names = "sum mean max min prod logsumexp std euclidean_norm"
        function = getattr(tf.math, "reduce_" + self._pick(*names.split()))
        return partial(function, axis=self._axis(), keepdims=self._flag())

    def along(self):
        scan = partial(self._pick(tf.cumsum, tf.math.cumprod), exclusive=self._flag(), reverse=self._flag())
        function = self._pick(scan, tf.argmax, tf.argmin, tf.nn.softmax, tf.nn.log_softmax, tf.math.l2_normalize)
        return partial(function, axis=self._axis())

    def clip(self):
        return self._pick(
            lambda x: tf.clip_by_value(x, -0.5, 1.0),
            lambda x: tf.clip_by_norm(x, 1.0),
            lambda x: tf.where(x > 0, x, -x * 2),
            lambda x: tf.cast(x, tf.bool),
        )

    def subscript(self):
        def part(size):
            ends = [self._pick(None, self._int(-size - 1, size + 1)) for _ in range(2)]
            return self._pick(slice(None), self._int(-size, size - 1), slice(*ends, self._pick(1, 2, -1, -2)), None)

        parts = (*[part(size) for size in self._shape[: self._int(1, 3)]], *self._pick((), (..., 0)))
        return lambda x: x[parts]

    def rearrange(self):
        mode = self._pick("CONSTANT", "REFLECT", "SYMMETRIC")
        return self._pick(
            partial(tf.transpose, perm=self._random.permutation(len(self._shape))),
            partial(tf.pad, paddings=self._random.integers(0, 2, (len(self._shape), 2)), mode=mode),
            partial(tf.roll, shift=self._int(-9, 9), axis=self._axis()),
            partial(tf.repeat, repeats=2, axis=self._axis()),
            partial(tf.linalg.band_part, num_lower=self._int(-1, 1), num_upper=self._int(-1, 1)),
            partial(tf.linalg.diag_part, k=(-1, self._int(0, 1)), align=self._pick("LEFT_RIGHT", "RIGHT_LEFT")),
        )

    def index(self):
        policy = self._pick("", "IGNORE")
        depth = self._int(1, len(self._shape))
        spare = 2 if policy else 0
        indices = np.stack([self._random.integers(-spare, size + spare, 3) for size in self._shape[:depth]], -1)
        updates = self._real(3, *self._shape[depth:])
        scatter = self._pick(tf.raw_ops.TensorScatterAdd, tf.raw_ops.TensorScatterSub, tf.raw_ops.TensorScatterMax)
        ids = self._random.integers(-1, 3, self._shape[0])
        segments = getattr(tf.math, "unsorted_segment_" + self._pick("sum", "max", "min", "mean", "prod"))
        return self._pick(
            lambda x: tf.raw_ops.GatherNd(params=x, indices=indices, bad_indices_policy=policy),
            lambda x: scatter(tensor=x, indices=indices, updates=updates, bad_indices_policy=policy),
            partial(tf.gather, indices=self._random.integers(0, 2, (self._shape[0], 2)), axis=-1, batch_dims=1),
            lambda x: segments(x, ids, 3),
        )

    def window(self):
        padding = self._pick("SAME", "VALID")
        sizes, strides, rates = ([self._int(1, 3), self._int(1, 2)] for _ in range(3))
        filters = self._real(*sizes, self._shape[-1], 2)
        return self._pick(
            partial(tf.nn.conv2d, filters=filters, strides=strides, padding=padding),
            partial(tf.nn.conv2d, filters=filters, strides=1, padding=padding, dilations=rates),
            partial(tf.nn.depthwise_conv2d, filter=filters, strides=[1] * 4, padding=padding, dilations=rates),
            partial(self._pick(tf.nn.avg_pool2d, tf.nn.max_pool2d), ksize=sizes, strides=strides, padding=padding),
            partial(
                tf.image.resize,
                size=[self._int(1, 9), self._int(1, 9)],
                method=self._pick("bilinear", "nearest", "bicubic", "area"),
            ),
        )

    def control(self):
        def loop(x):
            return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(y) + x), (0, x))[1]

        return self._pick(
            loop,
            lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x - 1),
            lambda x: tf.map_fn(tf.tanh, x),
            lambda x: tf.scan(lambda total, row: total / 2 + row, x),
        )

    def layer(self):
        layers = keras.layers
        cell = self._pick(layers.LSTM, layers.GRU, layers.SimpleRNN)
        recurrent = cell(3, return_sequences=self._flag(), go_backwards=self._flag())
        attention = layers.MultiHeadAttention(2, 2)
        masking = layers.Masking()
        return self._pick(
            recurrent,
            layers.Bidirectional(cell(2, return_sequences=self._flag())),
            lambda x: recurrent(x, mask=masking.compute_mask(tf.nn.relu(x - 1))),
            partial(lambda x, causal: attention(x, x, use_causal_mask=causal), causal=self._flag()),
            layers.LayerNormalization(),
            layers.Conv1D(2, 2, padding="causal", dilation_rate=2),
            layers.Conv2DTranspose(2, 3, strides=2, padding=self._pick("same", "valid")),
        )


# The others give NaN where TensorFlow's order of arithmetic, or its vector width, happens to.
EXACT_ON_NAN = ("unary", "binary", "reduce", "along", "clip", "subscript", "rearrange")


def draw(seed):
    """Returns an input, and the steps that it goes through."""
    random = np.random.default_rng(seed)
    keras.utils.set_random_seed(seed)
    x = random.normal(0, 2, random.integers(2, 6, random.integers(2, 5))).astype("f")
    kinds = [name for name in vars(Steps) if not name.startswith("_")]
    count = random.integers(1, 5)
    if random.random() < 0.3:
        x.flat[random.integers(x.size, size=5)] = np.nan, np.inf, -np.inf, 0, 0
        kinds, count = list(EXACT_ON_NAN), 1
    steps, y = [], tf.constant(x)
    while len(steps) < count and y.shape.rank > 0:
        step = getattr(Steps(random, y.shape), random.choice(kinds))()
        try:
            result = tf.cast(step(y), tf.float32)
        except (ValueError, IndexError, tf.errors.OpError):
            continue
        if tf.size(result) > 0 and (count == 1 or np.isfinite(result).all()):
            steps.append(step)
            y = result
    return x, steps


def check(program, seed, folder):
    """Returns what went wrong, if anything."""
    x, steps = draw(seed)

    @tf.function(input_signature=[tf.TensorSpec([None, *x.shape[1:]], name="input")], autograph=False)
    def model(y):
        for step in steps:
            y = tf.cast(step(y), tf.float32)
        return y

    frozen = convert_variables_to_constants_v2(model.get_concrete_function(), lower_control_flow=seed % 2 == 0)
    definition = frozen.graph.as_graph_def()
    expected = model(x).numpy()
    tf.io.write_graph(definition, str(folder), "model.pb", as_text=False)
    np.save(folder / "x.npy", x)
    np.save(folder / "expected.npy", expected)
    command = [program, "run", folder / "model.pb", "--input", folder / "x.npy", "--output", folder / "y.npy"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    ops = " ".join(sorted({node.op for node in definition.node} - {"Const", "Identity", "Placeholder"}))
    if done.returncode != 0:
        return f"{done.stderr.strip()} ({ops})"
    actual = np.load(folder / "y.npy")
    if actual.shape != expected.shape or not np.allclose(actual, expected, rtol=1e-3, atol=1e-4, equal_nan=True):
        return f"the results differ ({ops})"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="a folder for each graph and its arrays")
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first, options.first + options.count):
            folder = (options.keep or Path(scratch)) / str(seed)
            folder.mkdir(parents=True, exist_ok=True)
            if problem := check(options.program, seed, folder):
                print(f"seed {seed}: {problem}", flush=True)
                failures += 1
    print(f"{options.count - failures} of {options.count} agree")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
