"""Brings expected.txt, beside this file, up to date by evaluating the Python expression of each new op case.

It needs NumPy, and PyTorch for the expressions that use it. A line holds a case's key and, for each output, its shape
and a weighted sum of its elements.
"""

import argparse
import operator
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray
HERE = Path(__file__).resolve().parent


class OnArrays:
    """A PyTorch namespace whose functions take and give NumPy arrays."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            import torch

            tensors = [torch.tensor(x.copy()) if isinstance(x, Array) else x for x in arguments]
            result = operator.attrgetter(self.prefix + name)(torch)(*tensors, **options)
            return tuple(x.numpy() for x in result) if isinstance(result, tuple) else result.numpy()

        return call


F = OnArrays("nn.functional.")


class Window:
    """A kernel's size and how it slides."""

    def __init__(self, kernel: Sequence[int], *sliding: Sequence[int]) -> None:
        self.kernel = kernel
        self.stride, self.dilation, self.before, self.after = (
            given or [default] * len(kernel) for given, default in zip(sliding or [[]] * 4, (1, 1, 0, 0), strict=True)
        )

    def padded(self, x: Array, value: float) -> Array:
        return np.pad(x, [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)], constant_values=value)

    def convolve(self, x: Array, weights: Array, bias: Array | None, groups: int) -> Array:
        function = getattr(F, f"conv{len(self.kernel)}d")
        return np.asarray(function(self.padded(x, 0), weights, bias, self.stride, 0, self.dilation, groups))

    def transposed(self, x: Array, weights: Array, bias: Array, groups: int) -> Array:
        function = getattr(F, f"conv_transpose{len(self.kernel)}d")
        full: Array = function(x, weights, bias, self.stride, groups=groups, dilation=self.dilation)
        return full[..., *(slice(first, -last or None) for first, last in zip(self.before, self.after, strict=True))]

    def patches(self, x: Array, padding: float) -> Array:
        rank = len(self.kernel)
        spans = [(size - 1) * gap + 1 for size, gap in zip(self.kernel, self.dilation, strict=True)]
        windows = np.lib.stride_tricks.sliding_window_view(self.padded(x, padding), spans, tuple(range(2, 2 + rank)))
        windows = windows[..., *(slice(None, None, step) for step in (*self.stride, *self.dilation))]
        return np.moveaxis(windows.reshape(*windows.shape[:-rank], -1), -1, 2)

    def local(self, x: Array, weights: Array, bias: Array) -> Array:
        patches = self.patches(x, 0)
        out: Array = np.einsum("bip,pio->bpo", patches.reshape(len(x), -1, len(weights)), weights) + bias
        return out.swapaxes(1, 2).reshape(len(x), -1, *patches.shape[3:])


def lstm(x: Array, weights: Array, recurrent: Array, bias: Array, *rest: Array) -> tuple[Array, ...]:
    import torch

    def reordered(columns: Array) -> Array:
        candidate, forget, output, entry = np.split(columns, 4, -1)
        return np.concatenate([entry, forget, candidate, output], -1).T

    hidden, cell = rest[:2] or np.zeros((2, len(x), len(recurrent)))
    parameters = [torch.tensor(reordered(columns)) for columns in (weights, recurrent, bias, 0 * bias)]
    outputs = []
    for step in range(x.shape[2]):
        new = torch.lstm_cell(torch.tensor(x[..., step]), (torch.tensor(hidden), torch.tensor(cell)), *parameters)
        real = rest[2][:, step, None] if len(rest) > 2 else True
        hidden, cell = np.where(real, new[0], hidden), np.where(real, new[1], cell)
        outputs.append(hidden * real)
    return np.stack(outputs, -1), hidden, cell


def attention(queries: Array, keys: Array, values: Array, heads: int, causal: bool, mask: Array | None = None) -> Array:
    seen = np.tri(queries.shape[2], keys.shape[2], 0 if causal else keys.shape[2], dtype=bool)
    parts = (x.reshape(len(x), heads, -1, x.shape[2]).swapaxes(2, 3) for x in (queries, keys, values))
    out: Array = F.scaled_dot_product_attention(*parts, seen if mask is None else seen & mask[:, None, None])
    return out.swapaxes(2, 3).reshape(len(out), -1, queries.shape[2])


def first_largest(x: Array, axis: tuple[int, ...] | None, keepdims: bool = False) -> Array:
    axes = sorted(a % x.ndim for a in axis or range(x.ndim))
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(-1, np.prod([x.shape[a] for a in axes]))
    return np.asarray(rows.argmax(1)).reshape(x.sum(axis, keepdims=keepdims).shape)


def scan(function: np.ufunc, x: Array, axis: int, exclusive: bool, backward: bool) -> Array:
    step = -1 if backward else 1
    rows = np.moveaxis(x, axis, 0)[::step]
    totals = [function.reduce(rows[: i if exclusive else i + 1]) for i in range(len(rows))]
    return np.stack(totals[::step], axis)


def scatter(function: np.ufunc | None, x: Array, indices: Array, updates: Array, axis: int) -> Array:
    out = x.copy()
    place: Any = (*[slice(None)] * axis, indices)
    if function is None:
        out[place] = updates
    else:
        function.at(out, place, np.broadcast_to(updates, out[place].shape))
    return out


def unique_in_order(x: Array) -> tuple[Array, ...]:
    values, firsts, inverse, counts = np.unique_all(x)
    order = firsts.argsort()
    return values[order], order.argsort()[inverse], counts[order]


def lu(x: Array) -> tuple[Array, Array]:
    permutation, lower, upper = OnArrays("linalg.").lu(x)
    return np.tril(lower, -1) + upper, permutation.argmax(-2)


def fractions(key: Array, count: int) -> Array:
    """The numbers in (0, 1) behind a generator's first draw."""

    def splitmix64(start: int, n: int) -> int:
        word = (start + n * 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    start = 0
    for part in (*key, 0):
        start = splitmix64(start, 1) ^ int(part)
    return np.array([((splitmix64(splitmix64(start, 1), n) >> 12) + 0.5) / 2**52 for n in range(count)])


def summary(output: Array) -> str:
    values = np.asarray(output, np.float64)
    weights = np.sin(np.arange(values.size, dtype=np.float64) ** 2 + 1)
    return f"[{','.join(map(str, values.shape))}] {values.ravel() @ weights:.12g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="evaluate the cases that already have a line too")
    parser.add_argument("--exporter", default=HERE.parents[2] / "build/bin/export_op_cases", help="the built exporter")
    options = parser.parse_args()

    file = HERE / "expected.txt"
    known = {} if options.all else {line.split()[0]: line for line in file.read_text().splitlines()}
    helpers = (Window, lstm, attention, first_largest, scan, scatter, unique_in_order, lu, fractions)
    names = {name: getattr(np, name) for name in np.__all__} | {helper.__name__: helper for helper in helpers}
    names |= {"F": F, "torch": OnArrays(), "special": OnArrays("special.")}
    lines = set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.npz"
        subprocess.run([options.exporter, path], check=True)
        with np.load(path) as cases:
            for key, expression in cases["table"]:
                if key in known:
                    lines.add(known[key])
                    continue
                inputs = {name: cases[key + name] for name in "abcdefg" if key + name in cases}
                outputs = eval(expression, names | inputs)
                lines.add(" ".join([key, *map(summary, outputs if isinstance(outputs, tuple | list) else [outputs])]))
    file.write_text("".join(line + "\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
