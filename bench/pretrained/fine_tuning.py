"""Fine-tunes a sentence model on texts by `dl4cpp init --from`, and by the same recipe in PyTorch.

Usage: ./dev build && python bench/pretrained/fine_tuning.py MODEL TRAIN.csv TEST.csv
The tables have a text and then a class. Each time is from raw text to a trained model; dl4cpp's includes its
validation, its report and its files. PyTorch gets as many rows, batched by length too, and fused Adam. For the recipe's
mixed precision it gets autocast where the processor has bfloat16 instructions; elsewhere float32 is its fastest.
dl4cpp also runs in float32. They take turns of a few seconds, so that a machine whose speed drifts slows all alike.
Needs timm and transformers.
"""

import argparse
import csv
import functools
import io
import multiprocessing
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import torch
import transformers
import yaml  # type: ignore[import-untyped]
from models import PROGRAMS, THREADS, mean_of_tokens, run

TURN_SECONDS = 3
OUR_RUNS = {"dl4cpp": [], "dl4cpp-f32": ["--set=train.precision=f32"]}
# A run saves a checkpoint each minute by the clock, which goes on while the others have their turns.
CHECKPOINTS = f"--set=train.checkpoint.every_seconds={60 * (len(OUR_RUNS) + 1)}"

Rows = list[list[str]]
# A process's id, and a function that waits so many seconds for its work and says whether it is done.
Contestant = tuple[int, Callable[[float], bool]]


def rows_of(text: str) -> Rows:
    return list(csv.reader(io.StringIO(text)))[1:]


def in_turns(contestants: dict[str, Contestant]) -> dict[str, float]:
    """Lets one run at a time, and returns for how many seconds each ran."""
    seconds = dict.fromkeys(contestants, 0.0)
    waiting = list(contestants)
    for pid, _ in contestants.values():
        os.kill(pid, signal.SIGSTOP)
    while waiting:
        name = waiting.pop(0)
        pid, is_done_within = contestants[name]
        start = time.perf_counter()
        os.kill(pid, signal.SIGCONT)
        if not is_done_within(TURN_SECONDS):
            os.kill(pid, signal.SIGSTOP)
            waiting.append(name)
        seconds[name] += time.perf_counter() - start
    return seconds


def exits_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def with_torch(config: Path, folder: Path, train: Rows, test: Rows, parent: Connection) -> None:
    """Tells the parent when it starts and when it has trained, and sends its answers once it is asked."""
    torch.manual_seed(1)
    recipe = yaml.safe_load(config.read_text())
    size, epochs = recipe["train"]["batch_size"], recipe["train"]["epochs"]
    rates = [
        float(part["updater"]["learning_rate"]["max"]) for part in (recipe["train"], recipe["model"]["layers"][-1])
    ]
    is_mixed = recipe["train"].get("precision") == "mixed" and torch.cpu._is_avx512_bf16_supported()
    kept = round(len(train) * (1 - recipe["data"]["validation"]["split"] - recipe["data"]["test"]["split"]))
    train = [train[i] for i in torch.randperm(len(train))[:kept]]

    parent.send("started")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    body = transformers.AutoModel.from_pretrained(folder, attention_probs_dropout_prob=0.0).train()
    classes = sorted({label for _, label in train})
    head = torch.nn.Linear(body.config.hidden_size, len(classes))
    torch.nn.init.zeros_(head.weight)

    def logits(rows: Rows) -> torch.Tensor:
        given = tokenizer([text for text, _ in rows], padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=is_mixed):
            return head(mean_of_tokens(body(**given)[0], given.attention_mask)).float()

    optimizer = torch.optim.Adam([{"params": body.parameters()}, {"params": head.parameters()}], fused=True)
    steps = epochs * -(-len(train) // size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, steps, pct_start=0.1, cycle_momentum=False)
    lengths = torch.tensor([len(ids) for ids in tokenizer([text for text, _ in train]).input_ids])
    for _ in range(epochs):
        batches = (lengths + torch.rand(len(train))).argsort().split(size)
        for index in torch.randperm(len(batches)):
            rows = [train[i] for i in batches[index]]
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(
                logits(rows), torch.tensor([classes.index(label) for _, label in rows])
            ).backward()
            optimizer.step()
            schedule.step()
    parent.send("trained")
    parent.recv()
    body.eval()
    with torch.no_grad():
        best = torch.cat([logits(test[at : at + size]).argmax(1) for at in range(0, len(test), size)])
    parent.send([classes[index] for index in best])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "train", "test"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    train, test = rows_of(options.train.read_text()), rows_of(options.test.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config.yaml"
        run("dl4cpp", "init", options.train, "--from", options.model, "--out", config)
        context = multiprocessing.get_context("spawn")
        pipe, other_end = context.Pipe()
        peer = context.Process(target=with_torch, args=(config, options.model, train, test, other_end), daemon=True)
        peer.start()
        other_end.close()
        pipe.recv()
        assert peer.pid is not None
        contestants: dict[str, Contestant] = {"PyTorch": (peer.pid, pipe.poll)}
        for name, changes in OUR_RUNS.items():
            options_of_run = [f"--out={config.parent / name}", f"--threads={THREADS}", CHECKPOINTS, *changes]
            ours = subprocess.Popen([PROGRAMS / "dl4cpp", "train", config, *options_of_run])
            contestants[name] = (ours.pid, functools.partial(exits_within, ours))
        seconds = in_turns(contestants)
        pipe.recv()
        pipe.send("answer")
        answers = {"PyTorch": pipe.recv()}
        for name in OUR_RUNS:
            answers[name] = [row[0] for row in rows_of(run("dl4cpp", "predict", config.parent / name, options.test))]
    for name, own in seconds.items():
        right = sum(answer == label for answer, (_, label) in zip(answers[name], test, strict=True))
        print(f"{name:10}{own:6.0f} s, {own / seconds['PyTorch']:.2f} of PyTorch's time, {right / len(test):.2%} right")


if __name__ == "__main__":
    main()
