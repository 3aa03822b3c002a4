"""Times a network in PyTorch. Usage: with_torch.py NETWORK SECONDS eager|compiled f32|bf16, or ... onnx BATCH."""

import io
import sys
from typing import Any

import torch
from timing import TASKS, THREADS, print_median
from torch import Tensor, nn
from torch.nn import functional
from torch_networks import layers_of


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
