"""The networks in JAX. Usage: with_jax.py NETWORK SECONDS f32|bf16"""

import sys
from functools import partial
from itertools import count
from typing import Any

import jax
import optax
from jax import Array, lax
from jax import numpy as jnp
from timing import TASKS, VOCABULARY, print_median


class Layers:
    """One pass through a network. Weights are numbered as they are asked for, and drawn if they are not there yet."""

    def __init__(self, weights: dict[int, Array], dtype: Any) -> None:
        self.weights, self.dtype, self.numbers = weights, dtype, count()

    def take(self, *shape: int) -> Array:
        number = next(self.numbers)
        if number not in self.weights:
            self.weights[number] = 0.05 * jax.random.normal(jax.random.key(number), shape)
        return self.weights[number].astype(self.dtype)

    def dense(self, x: Array, size: int, bias: bool = True) -> Array:
        y = x @ self.take(x.shape[-1], size)
        return y + self.take(size) if bias else y

    def perceptron(self, x: Array, *sizes: int) -> Array:
        x = x.reshape(len(x), -1)
        for size in sizes[:-1]:
            x = jax.nn.relu(self.dense(x, size))
        return self.dense(x, sizes[-1])

    def convolve(self, x: Array, side: int, filters: int, stride: int = 1, padding: str = "SAME") -> Array:
        kernel = self.take(side, side, x.shape[-1], filters)
        return lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))

    def halve(self, x: Array, side: int, filters: int, padding: str) -> Array:
        x = jax.nn.relu(self.convolve(x, side, filters, 1, padding) + self.take(filters))
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    def normalize(self, x: Array, axes: tuple[int, ...] = (0, 1, 2)) -> Array:
        return jax.nn.standardize(x, axes) * (1 + self.take(x.shape[-1])) + self.take(x.shape[-1])

    def residual(self, x: Array, filters: int) -> Array:
        stride = filters // x.shape[-1]
        y = jax.nn.relu(self.normalize(self.convolve(x, 3, filters, stride)))
        y = self.normalize(self.convolve(y, 3, filters))
        return jax.nn.relu(y + (self.convolve(x, 1, filters, stride) + self.take(filters) if stride > 1 else x))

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

    def encoder(self, x: Array, heads: int) -> Array:
        width = x.shape[-1]
        by_head = [self.dense(x, width, bias=False).reshape(*x.shape[:2], heads, -1) for _ in range(3)]
        attended = jax.nn.dot_product_attention(*by_head).reshape(x.shape)
        x = self.normalize(x + self.dense(attended, width, bias=False), (2,))
        return self.normalize(x + self.dense(jax.nn.gelu(self.dense(x, 4 * width), approximate=False), width), (2,))

    def logits(self, name: str, x: Array) -> Array:
        if name == "transformer":
            return self.dense(self.encoder(self.encoder(self.take(VOCABULARY, 128)[x], 4), 4).mean(1), 4)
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
        return self.perceptron(x, *{"tabular": (64, 64, 4), "mlp": (512, 256, 10)}[name])


def train(name: str, seconds: float, dtype: Any) -> None:
    batches = jax.device_put(TASKS[name].draw())
    weights: dict[int, Array] = {}
    Layers(weights, dtype).logits(name, batches[0][0])
    adam = optax.adam(1e-3)
    state = (weights, adam.init(weights))

    def loss(weights: dict[int, Array], x: Array, y: Array) -> Array:
        logits = Layers(weights, dtype).logits(name, x).astype(jnp.float32)
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

    @partial(jax.jit, donate_argnums=0)
    def advance(state: Any, x: Array, y: Array) -> tuple[Any, Array]:
        score, gradients = jax.value_and_grad(loss)(state[0], x, y)
        changes, moments = adam.update(gradients, state[1])
        return (optax.apply_updates(state[0], changes), moments), score

    def step(index: int) -> float:
        nonlocal state
        state, score = advance(state, *batches[index])
        return float(score)

    print_median(step, seconds)


if __name__ == "__main__":
    train(sys.argv[1], float(sys.argv[2]), jnp.bfloat16 if sys.argv[3] == "bf16" else jnp.float32)
