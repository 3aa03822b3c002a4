"""The networks in JAX. Usage: with_jax.py NETWORK SECONDS f32|bf16"""

import sys
from functools import partial
from itertools import count
from typing import Any

import jax
import optax
from jax import Array, lax
from jax import numpy as jnp
from timing import MOBILENET, RESNET18, TASKS, print_median


class Layers:
    """One pass through a network. Weights are numbered as they are asked for, and drawn if they are not there yet."""

    def __init__(self, weights: dict[int, Array], dtype: Any, key: Array) -> None:
        self.weights, self.dtype, self.key, self.numbers = weights, dtype, key, count()

    def take(self, *shape: int) -> Array:
        number = next(self.numbers)
        if number not in self.weights:
            self.weights[number] = 0.05 * jax.random.normal(jax.random.key(number), shape)
        return self.weights[number].astype(self.dtype)

    def dense(self, x: Array, size: int, bias: bool = True) -> Array:
        y = x @ self.take(x.shape[-1], size)
        return y + self.take(size) if bias else y

    def drop(self, x: Array, rate: float) -> Array:
        self.key, key = jax.random.split(self.key)
        return jnp.where(jax.random.bernoulli(key, 1 - rate, x.shape), x / (1 - rate), 0)

    def perceptron(self, x: Array, *sizes: int) -> Array:
        x = x.reshape(len(x), -1)
        for size in sizes[:-1]:
            x = jax.nn.relu(self.dense(x, size))
        return self.dense(x, sizes[-1])

    def convolve(
        self, x: Array, side: int, filters: int, stride: int = 1, padding: str = "SAME", groups: int = 1
    ) -> Array:
        kernel = self.take(side, side, x.shape[-1] // groups, filters)
        layouts = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, None, None, layouts, groups)

    def halve(self, x: Array, side: int, filters: int, padding: str) -> Array:
        x = jax.nn.relu(self.convolve(x, side, filters, 1, padding) + self.take(filters))
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    def normalize(self, x: Array, axes: tuple[int, ...] = (0, 1, 2)) -> Array:
        return jax.nn.standardize(x, axes) * (1 + self.take(x.shape[-1])) + self.take(x.shape[-1])

    def residual(self, x: Array, filters: int, normalize_shortcut: bool = False) -> Array:
        stride = filters // x.shape[-1]
        y = jax.nn.relu(self.normalize(self.convolve(x, 3, filters, stride)))
        y = self.normalize(self.convolve(y, 3, filters))
        if stride > 1:
            x = self.convolve(x, 1, filters, stride)
            x = self.normalize(x) if normalize_shortcut else x + self.take(filters)
        return jax.nn.relu(x + y)

    def inverted_residual(self, x: Array, expansion: int, filters: int, stride: int) -> Array:
        wide = expansion * x.shape[-1]
        y = jax.nn.relu6(self.normalize(self.convolve(x, 1, wide))) if expansion > 1 else x
        y = jax.nn.relu6(self.normalize(self.convolve(y, 3, wide, stride, groups=wide)))
        y = self.normalize(self.convolve(y, 1, filters))
        return x + y if x.shape == y.shape else y

    def unshared(self, x: Array, filters: int) -> Array:
        side = x.shape[1] - 2
        windows = jnp.concatenate([x[:, i : i + side, j : j + side] for i in range(3) for j in range(3)], -1)
        y = jnp.einsum("byxc,yxcf->byxf", windows, self.take(side, side, windows.shape[-1], filters))
        return jax.nn.relu(y + self.take(filters))

    def lstm(self, x: Array, size: int) -> Array:
        recurrent = self.take(size, 4 * size)

        def cell(state: tuple[Array, Array], given: Array) -> tuple[tuple[Array, Array], Array]:
            new, keep, show, admit = jnp.split(given + state[0] @ recurrent, 4, -1)
            memory = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(new)
            hidden = jax.nn.sigmoid(show) * jnp.tanh(memory)
            return (hidden, memory), hidden

        start = jnp.zeros((len(x), size), self.dtype)
        return lax.scan(cell, (start, start), self.dense(x, 4 * size).swapaxes(0, 1))[1].swapaxes(0, 1)

    def gru(self, x: Array, size: int) -> Array:
        recurrent, bias = self.take(size, 3 * size), self.take(3 * size)

        def cell(hidden: Array, given: Array) -> tuple[Array, Array]:
            ours, new = jnp.split(hidden @ recurrent + bias, 3, -1), jnp.split(given, 3, -1)
            keep, show = jax.nn.sigmoid(ours[0] + new[0]), jax.nn.sigmoid(ours[1] + new[1])
            hidden = keep * hidden + (1 - keep) * jnp.tanh(show * ours[2] + new[2])
            return hidden, hidden

        start = jnp.zeros((len(x), size), self.dtype)
        return lax.scan(cell, start, self.dense(x, 3 * size).swapaxes(0, 1))[1].swapaxes(0, 1)

    def attend(self, x: Array, heads: int, bias: bool = False, causal: bool = False) -> Array:
        by_head = [self.dense(x, x.shape[-1], bias).reshape(*x.shape[:2], heads, -1) for _ in range(3)]
        return self.dense(jax.nn.dot_product_attention(*by_head, is_causal=causal).reshape(x.shape), x.shape[-1], bias)

    def mix(self, x: Array) -> Array:
        return self.dense(jax.nn.gelu(self.dense(x, 4 * x.shape[-1]), approximate=False), x.shape[-1])

    def encoder(self, x: Array, heads: int) -> Array:
        x = self.normalize(x + self.attend(x, heads), (2,))
        return self.normalize(x + self.mix(x), (2,))

    def gpt(self, x: Array) -> Array:
        x += self.take(*x.shape[1:])
        for _ in range(4):
            x += self.drop(self.attend(self.normalize(x, (2,)), 8, bias=True, causal=True), 0.1)
            x += self.drop(self.mix(self.normalize(x, (2,))), 0.1)
        return self.normalize(x, (2,))

    def mobilenet(self, x: Array) -> Array:
        x = jax.nn.relu6(self.normalize(self.convolve(x, 3, 32, 2)))
        for expansion, filters, blocks, stride in MOBILENET:
            for block in range(blocks):
                x = self.inverted_residual(x, expansion, filters, stride if block == 0 else 1)
        return jax.nn.relu6(self.normalize(self.convolve(x, 1, 1280))).mean((1, 2))

    def resnet18(self, x: Array) -> Array:
        x = jax.nn.relu(self.normalize(self.convolve(x, 7, 64, 2)))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        for filters in RESNET18:
            x = self.residual(x, filters, normalize_shortcut=True)
        return x.mean((1, 2))

    def logits(self, name: str, x: Array) -> Array:
        tokens = TASKS[name].tokens
        if name == "transformer":
            return self.dense(self.encoder(self.encoder(self.take(tokens, 128)[x], 4), 4).mean(1), 4)
        if name == "gpt":
            return self.dense(self.gpt(self.take(tokens, 512)[x]), tokens)
        if name == "textcnn":
            layouts = ("NWC", "WIO", "NWC")
            x = lax.conv_general_dilated(
                self.take(tokens, 200)[x], self.take(3, 200, 256), (1,), "VALID", None, None, layouts
            )
            return self.dense(self.drop(jax.nn.relu(x + self.take(256)).max(1), 0.5), 5)
        x = x.astype(self.dtype)
        if name == "lenet":
            return self.perceptron(self.halve(self.halve(x, 5, 20, "VALID"), 5, 50, "VALID"), 500, 10)
        if name == "resnet":
            x = jax.nn.relu(self.normalize(self.convolve(x, 3, 16)))
            return self.dense(self.residual(self.residual(self.residual(x, 16), 32), 64).mean((1, 2)), 10)
        if name == "lstm":
            return self.dense(self.lstm(self.lstm(x, 200), 200), 77)
        if name == "local":
            return self.perceptron(self.unshared(self.halve(x, 3, 16, "SAME"), 32), 10)
        if name == "gru":
            return self.dense(self.gru(self.gru(x, 160), 160).mean(1), 12)
        if name == "mobilenet":
            return self.dense(self.mobilenet(x), 1000)
        if name == "resnet18":
            return self.dense(self.resnet18(x), 1000)
        if name == "wide":
            for _ in range(4):
                x = self.drop(jax.nn.silu(self.normalize(self.dense(x, 768), (0,))), 0.1)
            return self.dense(x, 10)
        return self.perceptron(x, *{"tabular": (64, 64, 4), "mlp": (512, 256, 10)}[name])


def train(name: str, seconds: float, dtype: Any) -> None:
    batches = jax.device_put(TASKS[name].draw())
    weights: dict[int, Array] = {}
    Layers(weights, dtype, jax.random.key(0)).logits(name, batches[0][0])
    adam = optax.adam(1e-3)
    state = (weights, adam.init(weights))

    def loss(weights: dict[int, Array], x: Array, y: Array, key: Array) -> Array:
        logits = Layers(weights, dtype, key).logits(name, x).astype(jnp.float32)
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

    @partial(jax.jit, donate_argnums=0)
    def advance(state: Any, x: Array, y: Array) -> tuple[Any, Array]:
        key = jax.random.key(optax.tree_utils.tree_get(state[1], "count"))
        score, gradients = jax.value_and_grad(loss)(state[0], x, y, key)
        changes, moments = adam.update(gradients, state[1])
        return (optax.apply_updates(state[0], changes), moments), score

    def step(index: int) -> float:
        nonlocal state
        state, score = advance(state, *batches[index])
        return float(score)

    print_median(step, seconds)


if __name__ == "__main__":
    train(sys.argv[1], float(sys.argv[2]), jnp.bfloat16 if sys.argv[3] == "bf16" else jnp.float32)
