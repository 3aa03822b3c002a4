"""Times inference beside ONNX Runtime, which runs PyTorch's export. dl4cpp runs the folder, and that file.

Usage: ./dev build && python bench/pretrained/inference.py --exports FOLDER MODEL...
Each MODEL is a Hugging Face folder. The exports are written into FOLDER unless they are there already.
Needs timm, transformers, onnxscript and onnxruntime.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import onnxruntime
import torch
import transformers
from models import THREADS, image_classifier, mean_of_tokens, run

TOKENS = 64
SECONDS = 1.5


class Embedder(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.body = transformers.AutoModel.from_pretrained(folder)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        mask = torch.ones_like(ids)
        return torch.nn.functional.normalize(mean_of_tokens(self.body(ids, mask)[0], mask))


def time_peer(file: Path, x: torch.Tensor) -> float:
    """Gives the median in milliseconds, as `dl4cpp bench` does."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(file, options)
    times: list[float] = []
    while len(times) < 6 or sum(times) < SECONDS:
        start = time.perf_counter()
        session.run(None, {"input": x.numpy()})
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def time_own(model: Path, batch: int, *more: str) -> float:
    options = ["--threads", THREADS, "--seconds", SECONDS, "--set", f"train.batch_size={batch}", *more]
    return json.loads(run("dl4cpp", "bench", model, "--inference", "--json", *options))["step_ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exports", type=Path, required=True)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("models", type=Path, nargs="+")
    options = parser.parse_args()
    options.exports.mkdir(parents=True, exist_ok=True)
    print(f"{'model':24}{'batch':>6}{'ONNX Runtime':>14}{'folder':>18}{'ONNX file':>18}")
    for folder in options.models:
        reads = (folder / "tokenizer.json").exists()
        x = (
            torch.randint(1000, (max(options.batches), TOKENS))
            if reads
            else torch.randn(max(options.batches), 3, 224, 224)
        )
        file = options.exports / f"{folder.name}.onnx"
        if not file.exists():
            model = Embedder(folder).eval() if reads else image_classifier(folder)
            torch.onnx.export(
                model, (x[[0, 0]],), file, input_names=["input"], dynamic_shapes=[{0: "batch"}], verbose=False
            )
        length = ["--input-shape", f"1x{TOKENS}"] if reads else []
        for batch in options.batches:
            rounds = [
                (time_peer(file, x[:batch]), time_own(folder, batch, *length), time_own(file, batch))
                for _ in range(options.rounds)
            ]
            peer, *own = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{folder.name:24}{batch:6}{peer:11.1f} ms",
                *(f"{ms:8.1f} ms {peer / ms:4.2f}x" for ms in own),
                flush=True,
            )


if __name__ == "__main__":
    main()
