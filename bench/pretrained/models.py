"""What the benchmarks of pretrained models share."""

import subprocess
from pathlib import Path

import timm
import torch
import transformers
from safetensors.torch import load_file

PROGRAMS = Path(__file__).parents[2] / "build/bin"
THREADS = 2

torch.set_num_threads(THREADS)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def run(program: str, *arguments: object) -> str:
    return subprocess.run(
        [PROGRAMS / program, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def image_classifier(folder: Path) -> torch.nn.Module:
    if (folder / "preprocessor_config.json").exists():
        return transformers.AutoModelForImageClassification.from_pretrained(folder)
    model = timm.create_model(folder.name, pretrained=False)
    model.load_state_dict(load_file(folder / "model.safetensors"))
    return model.eval()


def first(outputs: torch.Tensor | transformers.utils.ModelOutput) -> torch.Tensor:
    return outputs if isinstance(outputs, torch.Tensor) else outputs[0]


def mean_of_tokens(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
