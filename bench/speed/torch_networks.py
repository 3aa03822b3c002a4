"""The networks in PyTorch."""

from itertools import chain, pairwise

import torch
from timing import MOBILENET, RESNET18, TASKS
from torch import Tensor, nn
from torch.nn import functional


def perceptron(*sizes: int) -> list[nn.Module]:
    layers = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU())]
    return layers[:-1]


def normalized(channels: int, filters: int, stride: int = 1, side: int = 3, groups: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(channels, filters, side, stride, side // 2, groups=groups, bias=False), nn.BatchNorm2d(filters)]


def pooled_head(channels: int, classes: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]


class Residual(nn.Module):
    def __init__(self, channels: int, filters: int, normalize_shortcut: bool = False) -> None:
        super().__init__()
        stride = filters // channels
        self.branch = nn.Sequential(*normalized(channels, filters, stride), nn.ReLU(), *normalized(filters, filters))
        self.shortcut = nn.Sequential()
        if stride > 1 and normalize_shortcut:
            self.shortcut.extend(normalized(channels, filters, stride, 1))
        elif stride > 1:
            self.shortcut.append(nn.Conv2d(channels, filters, 1, stride))

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.shortcut(x)).relu()


class InvertedResidual(nn.Sequential):
    def __init__(self, channels: int, expansion: int, filters: int, stride: int) -> None:
        wide = channels * expansion
        expand = [*normalized(channels, wide, side=1), nn.ReLU6()] if expansion > 1 else []
        depthwise = [*normalized(wide, wide, stride, groups=wide), nn.ReLU6()]
        super().__init__(*expand, *depthwise, *normalized(wide, filters, side=1))
        self.has_shortcut = stride == 1 and channels == filters

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) if self.has_shortcut else super().forward(x)


class Unshared(nn.Module):
    """3x3 filters over a square image, one set for each position, as a batched product."""

    def __init__(self, side: int, channels: int, filters: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(0.1 * torch.randn((side - 2) ** 2, 9 * channels, filters))
        self.bias = nn.Parameter(torch.zeros(filters))

    def forward(self, x: Tensor) -> Tensor:
        windows = torch.einsum("bcyxij->yxbijc", x.unfold(2, 3, 1).unfold(3, 3, 1))
        return (windows.flatten(3).flatten(0, 1) @ self.filters + self.bias).transpose(0, 1)


class Recurrent(nn.Module):
    def __init__(self, kind: type[nn.LSTM | nn.GRU], inputs: int, size: int) -> None:
        super().__init__()
        self.layers = kind(inputs, size, num_layers=2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


class Encoder(nn.Module):
    def __init__(self, width: int, heads: int, bias: bool = False) -> None:
        super().__init__()
        self.heads = heads
        self.spread = nn.Linear(width, 3 * width, bias=bias)
        self.join = nn.Linear(width, width, bias=bias)
        self.mix = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def attend(self, x: Tensor, causal: bool = False) -> Tensor:
        by_head = [part.view(*x.shape[:2], self.heads, -1).transpose(1, 2) for part in self.spread(x).chunk(3, -1)]
        attended = functional.scaled_dot_product_attention(*by_head, is_causal=causal)
        return self.join(attended.transpose(1, 2).reshape(x.shape))

    def forward(self, x: Tensor) -> Tensor:
        x = self.first_norm(x + self.attend(x))
        return self.second_norm(x + self.mix(x))


class Decoder(Encoder):
    def forward(self, x: Tensor) -> Tensor:
        x = x + functional.dropout(self.attend(self.first_norm(x), causal=True), 0.1, self.training)
        return x + functional.dropout(self.mix(self.second_norm(x)), 0.1, self.training)


class Positions(nn.Embedding):
    def forward(self, x: Tensor) -> Tensor:
        return x + self.weight


class MaxOfConvolution(nn.Conv1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.transpose(1, 2)).relu().amax(2)


class OverTime(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def mobilenet() -> list[nn.Module]:
    layers, channels = [*normalized(3, 32, 2), nn.ReLU6()], 32
    for expansion, filters, blocks, stride in MOBILENET:
        for block in range(blocks):
            layers.append(InvertedResidual(channels, expansion, filters, stride if block == 0 else 1))
            channels = filters
    return [*layers, *normalized(channels, 1280, side=1), nn.ReLU6(), *pooled_head(1280, 1000)]


def layers_of(name: str) -> list[nn.Module]:
    halved = [nn.ReLU(), nn.MaxPool2d(2)]
    tokens = TASKS[name].tokens
    if name == "tabular":
        return perceptron(32, 64, 64, 4)
    if name == "mlp":
        return perceptron(784, 512, 256, 10)
    if name == "lenet":
        return [nn.Conv2d(1, 20, 5), *halved, nn.Conv2d(20, 50, 5), *halved, nn.Flatten(), *perceptron(800, 500, 10)]
    if name == "resnet":
        return [
            *normalized(3, 16),
            nn.ReLU(),
            Residual(16, 16),
            Residual(16, 32),
            Residual(32, 64),
            *pooled_head(64, 10),
        ]
    if name == "lstm":
        return [Recurrent(nn.LSTM, 77, 200), nn.Linear(200, 77)]
    if name == "local":
        head = [nn.ReLU(), nn.Flatten(), nn.Linear(144 * 32, 10)]
        return [nn.Conv2d(1, 16, 3, padding=1), *halved, Unshared(14, 16, 32), *head]
    if name == "transformer":
        return [nn.Embedding(tokens, 128), Encoder(128, 4), Encoder(128, 4), OverTime(), nn.Linear(128, 4)]
    if name == "gpt":
        decoders = [Decoder(512, 8, bias=True) for _ in range(4)]
        return [nn.Embedding(tokens, 512), Positions(128, 512), *decoders, nn.LayerNorm(512), nn.Linear(512, tokens)]
    if name == "gru":
        return [Recurrent(nn.GRU, 9, 160), OverTime(), nn.Linear(160, 12)]
    if name == "mobilenet":
        return mobilenet()
    if name == "resnet18":
        blocks = [Residual(a, b, normalize_shortcut=True) for a, b in pairwise([64, *RESNET18])]
        return [*normalized(3, 64, 2, 7), nn.ReLU(), nn.MaxPool2d(3, 2, 1), *blocks, *pooled_head(512, 1000)]
    if name == "textcnn":
        return [nn.Embedding(tokens, 200), MaxOfConvolution(200, 256, 3), nn.Dropout(0.5), nn.Linear(256, 5)]
    hidden = [[nn.Linear(size, 768), nn.BatchNorm1d(768), nn.SiLU(), nn.Dropout(0.1)] for size in (120, 768, 768, 768)]
    return [*chain(*hidden), nn.Linear(768, 10)]
