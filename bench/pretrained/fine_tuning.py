"""Fine-tunes a sentence model on texts by `dl4cpp init --from`, and then by the same recipe in PyTorch.

Usage: ./dev build && python bench/pretrained/fine_tuning.py MODEL TRAIN.csv TEST.csv
The tables have a text and then a class. Each time is from raw text to a trained model; dl4cpp's includes its
validation, its report and its files. PyTorch gets as many rows, batched by length too, and fused Adam.
Needs transformers.
"""

import argparse
import csv
import io
import tempfile
import time
from pathlib import Path

import torch
import transformers
import yaml  # type: ignore[import-untyped]
from models import THREADS, mean_of_tokens, run

Rows = list[list[str]]


def rows_of(text: str) -> Rows:
    return list(csv.reader(io.StringIO(text)))[1:]


def with_dl4cpp(config: Path, test: Path) -> tuple[float, list[str]]:
    start = time.perf_counter()
    run("dl4cpp", "train", config, "--out", config.parent / "run", "--threads", THREADS)
    seconds = time.perf_counter() - start
    return seconds, [row[0] for row in rows_of(run("dl4cpp", "predict", config.parent / "run", test))]


def with_torch(config: Path, folder: Path, train: Rows, test: Rows) -> tuple[float, list[str]]:
    recipe = yaml.safe_load(config.read_text())
    size, epochs = recipe["train"]["batch_size"], recipe["train"]["epochs"]
    rates = [
        float(part["updater"]["learning_rate"]["max"]) for part in (recipe["train"], recipe["model"]["layers"][-1])
    ]
    kept = round(len(train) * (1 - recipe["data"]["validation"]["split"] - recipe["data"]["test"]["split"]))
    train = [train[i] for i in torch.randperm(len(train))[:kept]]

    start = time.perf_counter()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    body = transformers.AutoModel.from_pretrained(folder, attention_probs_dropout_prob=0.0).train()
    classes = sorted({label for _, label in train})
    head = torch.nn.Linear(body.config.hidden_size, len(classes))
    torch.nn.init.zeros_(head.weight)

    def logits(rows: Rows) -> torch.Tensor:
        given = tokenizer([text for text, _ in rows], padding=True, return_tensors="pt")
        return head(mean_of_tokens(body(**given)[0], given.attention_mask))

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
    seconds = time.perf_counter() - start
    body.eval()
    with torch.no_grad():
        return seconds, [
            classes[best] for at in range(0, len(test), size) for best in logits(test[at : at + size]).argmax(1)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "train", "test"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    torch.manual_seed(1)
    train, test = rows_of(options.train.read_text()), rows_of(options.test.read_text())
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "config.yaml"
        run("dl4cpp", "init", options.train, "--from", options.model, "--out", config)
        results = {
            "dl4cpp": with_dl4cpp(config, options.test),
            "PyTorch": with_torch(config, options.model, train, test),
        }
    for name, (seconds, answers) in results.items():
        right = sum(answer == label for answer, (_, label) in zip(answers, test, strict=True))
        share = seconds / results["PyTorch"][0]
        print(f"{name:8}{seconds:6.0f} s, {share:.2f} of PyTorch's time, {right / len(test):.2%} right")


if __name__ == "__main__":
    main()
