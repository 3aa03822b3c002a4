"""The networks in PyTorch. Usage: with_torch.py NETWORK SECONDS eager|compiled f32|bf16, or ... onnx BATCH."""

import io
import sys
from itertools import pairwise
from typing import Any

import torch
from timing import TASKS, THREADS, VOCABULARY, print_median
from torch import Tensor, nn
from torch.nn import functional


def perceptron(*sizes: int) -> list[nn.Module]:
    layers = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU())]
    return layers[:-1]


def normalized(channels: int, filters: int, stride: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(channels, filters, 3, stride, padding=1, bias=False), nn.BatchNorm2d(filters)]


class Residual(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.branch = nn.Sequential(*normalized(channels, filters, stride), nn.ReLU(), *normalized(filters, filters))
        self.shortcut = nn.Conv2d(channels, filters, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu()


class Unshared(nn.Module):
    """3x3 filters over a square image, one set for each position, as a batched product."""

    def __init__(self, side: int, channels: int, filters: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(0.1 * torch.randn((side - 2) ** 2, 9 * channels, filters))
        self.bias = nn.Parameter(torch.zeros(filters))

    def forward(self, x: Tensor) -> Tensor:
        windows = torch.einsum("bcyxij->yxbijc", x.unfold(2, 3, 1).unfold(3, 3, 1))
        return (windows.flatten(3).flatten(0, 1) @ self.filters + self.bias).transpose(0, 1)


class Recurrent(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


class Encoder(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.spread = nn.Linear(width, 3 * width, bias=False)
        self.join = nn.Linear(width, width, bias=False)
        self.mix = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        by_head = [part.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in self.spread(x).chunk(3, -1)]
        attended = functional.scaled_dot_product_attention(*by_head).transpose(1, 2).reshape(x.shape)
        x = self.first_norm(x + self.join(attended))
        return self.second_norm(x + self.mix(x))


class OverTime(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def layers_of(name: str) -> list[nn.Module]:
    halved = [nn.ReLU(), nn.MaxPool2d(2)]
    if name == "tabular":
        return perceptron(32, 64, 64, 4)
    if name == "mlp":
        return perceptron(784, 512, 256, 10)
    if name == "lenet":
        return [nn.Conv2d(1, 20, 5), *halved, nn.Conv2d(20, 50, 5), *halved, nn.Flatten(), *perceptron(800, 500, 10)]
    if name == "resnet":
        blocks = [Residual(16, 16), Residual(16, 32), Residual(32, 64)]
        return [*normalized(3, 16), nn.ReLU(), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)]
    if name == "lstm":
        return [Recurrent(77, 200, num_layers=2, batch_first=True), nn.Linear(200, 77)]
    if name == "local":
        head = [nn.ReLU(), nn.Flatten(), nn.Linear(144 * 32, 10)]
        return [nn.Conv2d(1, 16, 3, padding=1), *halved, Unshared(14, 16, 32), *head]
    return [nn.Embedding(VOCABULARY, 128), Encoder(128, 4), Encoder(128, 4), OverTime(), nn.Linear(128, 4)]


def batches_of(name: str, size: int = 0) -> list[tuple[Tensor, Tensor]]:
    pairs = [(torch.as_tensor(x), torch.as_tensor(y)) for x, y in TASKS[name].draw(size)]
    return [(x.movedim(3, 1) if x.ndim == 4 else x, y) for x, y in pairs]


def train(name: str, seconds: float, compiled: bool, bfloat16: bool) -> None:
    network = nn.Sequential(*layers_of(name)).to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(network.parameters(), fused=True)
    batches = batches_of(name)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        return functional.cross_entropy(network(x).view(y.numel(), -1), y.view(-1))

    scored: Any = torch.compile(loss) if compiled else loss

    def step(index: int) -> float:
        adam.zero_grad()
        with torch.autocast("cpu", enabled=bfloat16):
            score = scored(*batches[index])
        score.backward()
        adam.step()
        return float(score.detach())

    print_median(step, seconds)


def infer(name: str, seconds: float, batch: int) -> None:
    import onnxruntime

    features = [x.contiguous() for x, _ in batches_of(name, batch)]
    model = io.BytesIO()
    network = nn.Sequential(*layers_of(name), nn.Softmax(-1)).eval()
    torch.onnx.export(network, (features[0],), model, input_names=["x"], opset_version=20, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model.getvalue(), options, providers=["CPUExecutionProvider"])
    feeds = [{"x": x.numpy()} for x in features]
    print_median(lambda index: session.run(None, feeds[index]), seconds)


if __name__ == "__main__":
    chosen, span, mode, option = sys.argv[1:]
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    if mode == "onnx":
        infer(chosen, float(span), int(option))
    else:
        train(chosen, float(span), mode == "compiled", option == "bf16")
