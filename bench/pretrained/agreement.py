"""Compares dl4cpp with PyTorch on published models, from raw pictures or text: tokens, outputs and gradients.

Usage: ./dev build pretrained_probe && python bench/pretrained/agreement.py --pictures FOLDER --texts FILE MODEL...
Each MODEL is a Hugging Face folder, named as on the hub. FILE has a text on each line. Needs timm and transformers.
An error is relative to the largest value. The gradients are of the cross-entropy, in training mode without dropout,
with a seeded head where the model has none. A ResNet's are taken in float64: in float32 a few ReLUs fall on the other
side of zero, and PyTorch differs from its own float64 by 2e-3.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from models import first, image_classifier, mean_of_tokens, run
from PIL import Image
from safetensors.torch import save_file
from tokenizers import Tokenizer

TOLERANCE = 1e-4
BATCH = 16

Errors = dict[str, float]


def probe(scratch: Path, folder: Path, *arguments: Path) -> dict[str, np.ndarray]:
    run("pretrained_probe", folder, scratch / "out.npz", *arguments)
    return dict(np.load(scratch / "out.npz"))


def error_of(actual: np.ndarray, expected: torch.Tensor) -> float:
    return float(np.abs(actual - expected.detach().numpy()).max() / expected.detach().abs().max())


def save(model: torch.nn.Module, source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True)
    if isinstance(model, transformers.PreTrainedModel):
        model.save_pretrained(folder)
    else:
        save_file(model.state_dict(), folder / "model.safetensors")


def gradient_error(
    scratch: Path, source: Path, model: torch.nn.Module, logits: Callable[[], torch.Tensor], data: Path
) -> float:
    """PyTorch's gradients are saved as weights, so that the importer gives them dl4cpp's names and layouts."""
    save(model, source, scratch / "model")
    scores = first(logits())
    labels = torch.randint(scores.shape[-1], scores.shape[:-1])
    np.save(
        scratch / "labels.npy",
        labels[:, None] if labels.ndim == 2 else torch.eye(scores.shape[-1], dtype=scores.dtype)[labels],
    )
    actual = probe(scratch, scratch / "model", data, scratch / "labels.npy")
    model.train()
    loss = torch.nn.functional.cross_entropy(first(logits()).flatten(0, -2), labels.flatten(), reduction="sum")
    (loss / len(labels)).backward()
    for name, parameter in model.named_parameters():
        # dl4cpp adds the first token type to the positions.
        parameter.data = parameter.grad * ("token_type" not in name)
    save(model, source, scratch / "model")
    expected = {
        name: values
        for name, values in probe(scratch, scratch / "model").items()
        if not name.endswith(("_mean", "_var"))
    }
    largest = max(np.abs(values).max() for values in expected.values())
    return float(max(np.abs(actual[name] - values).max() for name, values in expected.items()) / largest)


def compare_vision(scratch: Path, folder: Path, pictures: Path) -> Errors:
    images = [Image.open(file).convert("RGB") for file in sorted(pictures.iterdir())]
    settings = json.loads((folder / "config.json").read_text())
    if "pretrained_cfg" in settings:
        transform = timm.data.create_transform(**timm.data.resolve_data_config(settings["pretrained_cfg"]))
        pixels = torch.stack([transform(image) for image in images])
    else:
        pixels = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(
            images, return_tensors="pt"
        ).pixel_values
    model = image_classifier(folder)
    own = probe(scratch, folder, pictures)
    errors = {
        "pixels": error_of(own["features"], pixels),
        "output": error_of(own["output"], first(model(pixels)).softmax(-1)),
    }
    if any(isinstance(module, torch.nn.ReLU) for module in model.modules()):
        model, pixels = model.double(), torch.tensor(own["features"]).double()
    return errors | {"gradients": gradient_error(scratch, folder, model, lambda: model(pixels), pictures)}


def write_texts(scratch: Path, texts: list[str]) -> Path:
    with open(scratch / "texts.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["text"], *([text] for text in texts)])
    return scratch / "texts.csv"


def compare_text(scratch: Path, folder: Path, texts: list[str]) -> Errors:
    config = transformers.AutoConfig.from_pretrained(folder, tie_word_embeddings=False)
    config.update({key: 0.0 for key, value in config.to_dict().items() if "drop" in key and value})
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    (scratch / "texts.json").write_text(json.dumps(texts))
    found = [json.loads(line) for line in run("pretrained_probe", folder, scratch / "texts.json").splitlines()]
    wrong = sum(
        ids != tokenizer.encode(text, add_special_tokens=False).ids for text, ids in zip(texts, found, strict=True)
    )

    writes = config.model_type == "gpt2"
    # A language model has an output for each position, so its texts are equally long.
    texts = [text for text in texts if len(tokenizer.encode(text).ids) == 16] if writes else texts
    texts = texts[:: max(len(texts) // BATCH, 1)][:BATCH]
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(texts)
    ids, mask = torch.tensor([own.ids for own in encoded]), torch.tensor([own.attention_mask for own in encoded])
    table = write_texts(scratch, texts)
    if writes:
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, config=config)
        model.lm_head.weight.data = model.transformer.wte.weight.data.clone()
        expected = model(ids)[0].softmax(-1).mT
    else:
        expected = mean_of_tokens(transformers.AutoModel.from_pretrained(folder)(ids, mask)[0], mask)
        expected = torch.nn.functional.normalize(expected) if (folder / "modules.json").exists() else expected
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, config=config)
    errors = {"wrongly split texts": wrong, "output": error_of(probe(scratch, folder, table)["output"], expected)}
    return errors | {
        "gradients": gradient_error(scratch, folder, model, lambda: model(ids, attention_mask=mask), table)
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, required=True)
    parser.add_argument("--texts", type=Path, required=True)
    parser.add_argument("models", type=Path, nargs="+")
    options = parser.parse_args()
    worst = 0.0
    for folder in options.models:
        torch.manual_seed(1)
        with tempfile.TemporaryDirectory() as scratch:
            if (folder / "tokenizer.json").exists():
                errors = compare_text(Path(scratch), folder, options.texts.read_text().splitlines())
            else:
                errors = compare_vision(Path(scratch), folder, options.pictures)
        print(f"{folder.name:26}", ", ".join(f"{name} {error:.2g}" for name, error in errors.items()), flush=True)
        worst = max(worst, *errors.values())
    return int(not worst <= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
