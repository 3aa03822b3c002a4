"""Times a custom step that trains a GAN with a gradient penalty, beside the same step in PyTorch.

Usage: ./dev build gan_bench && python bench/speed/gan.py
PyTorch runs eagerly with fused Adam, since torch.compile takes no second derivative.
"""

import statistics
import subprocess
import time
from pathlib import Path

import torch
from torch import nn

PROGRAM = Path(__file__).parents[2] / "build/bin/gan_bench"
NOISE = 64
SIZES = [(32, 64, 128), (64, 784, 256), (128, 784, 512)]


def perceptron(inputs: int, width: int, *last: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, width), nn.LeakyReLU(0.2), *last)


def time_peer(batch: int, pixels: int, width: int) -> float:
    generator = perceptron(NOISE, width, nn.Linear(width, pixels), nn.Sigmoid())
    critic = perceptron(pixels, width, nn.Linear(width, 1))
    adams = {net: torch.optim.Adam(net.parameters(), 1e-4, (0.5, 0.9), fused=True) for net in (generator, critic)}

    def minimize(net: nn.Module, loss: torch.Tensor) -> None:
        adams[net].zero_grad()
        torch.autograd.backward(loss, inputs=list(net.parameters()))
        adams[net].step()

    real = torch.rand(batch, pixels)
    times: list[float] = []
    while sum(times) < 1.5:
        start = time.perf_counter()
        fake = generator(torch.randn(batch, NOISE))
        drawn = fake.detach()
        between = (drawn + torch.rand(batch, 1) * (real - drawn)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
        minimize(critic, (critic(drawn) - critic(real)).mean() + 10 * (slope.norm(dim=1) - 1).square().mean())
        minimize(generator, -critic(fake).mean())
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_own(*size: int) -> float:
    return float(subprocess.check_output([PROGRAM, *map(str, size)]))


def main() -> None:
    torch.set_flush_denormal(True)
    print("batch pixels width  dl4cpp, ms  PyTorch, ms  speed-up")
    for size in SIZES:
        rounds = [(time_own(*size), time_peer(*size)) for _ in range(3)]
        own, peer = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"{size[0]:5} {size[1]:6} {size[2]:5} {own:11.2f} {peer:12.2f} {peer / own:9.2f}")


if __name__ == "__main__":
    main()
