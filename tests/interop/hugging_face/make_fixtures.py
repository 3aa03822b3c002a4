"""Writes models.zip: a tiny seeded model of each family, with what PyTorch gave for a picture or some texts.

Each has a folder `gradients`, a model whose weights are the gradients of its cross-entropy.
It needs timm and transformers.
"""

import csv
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing

TEXTS = [
    "The cat sat on the mat, and it didn't move.",
    "I'll pay $12.50 for   two   CAFÉS (naïve, İstanbul)!",
    "Привет, мир! Γειά σου, κόσμε.",
    "猫がマットに座った。 한국어 مرحبا नमस्ते",
    "tabs\tand\n\nlines \u00a0 soft\u00adhyphen 🙂 [SEP] <|endoftext|> end",
]
SIZES = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12}
STILL = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
LABELS = {"id2label": {0: "cat", 1: "dog", 2: "cat"}}


def shaken(model):
    for name, values in model.state_dict().items():
        if values.is_floating_point():
            values += 0.2 * (torch.rand_like(values) if "running_var" in name else torch.randn_like(values))
    return model.eval()


def save(model, folder):
    if isinstance(model, hf.PreTrainedModel):
        return model.save_pretrained(folder)
    folder.mkdir(exist_ok=True)
    save_file(model.state_dict(), folder / "model.safetensors")


def record(folder, model, logits, labels):
    """`logits` runs the model on the folder's examples."""
    save(model, folder)
    np.save(folder / "expected.npy", logits().softmax(-1).detach().numpy())
    np.save(folder / "labels.npy", labels)
    model.train()
    scores = logits().flatten(0, -2)
    (torch.nn.functional.cross_entropy(scores, labels.flatten(), reduction="sum") / len(labels)).backward()
    for name, parameter in model.named_parameters():
        # dl4cpp adds the first token type to the positions.
        parameter.data = parameter.grad * ("token_type" not in name)
    gradients = shutil.copytree(
        folder, folder / "gradients", ignore=shutil.ignore_patterns("*.npy", "*.png", "*.csv", "tokenizer*")
    )
    save(model, gradients)


def pictures(folder):
    folder.mkdir()
    random = np.random.default_rng(2)
    images = [Image.fromarray(random.integers(0, 256, (*size, 3), np.uint8)) for size in ((41, 57), (20, 13), (32, 32))]
    for i, image in enumerate(images):
        image.save(folder / f"{i}.png")
    return images


def vision(folder, model, processor):
    pixels = processor(pictures(folder), return_tensors="pt").pixel_values
    processor.save_pretrained(folder)
    record(folder, model, lambda: model(pixels).logits, torch.tensor([0, 2, 1]))


def timm_resnet(folder):
    model = shaken(
        timm.models.resnet.ResNet(timm.models.resnet.BasicBlock, (2, 1, 1, 1), channels=(4, 6, 6, 8), num_classes=3)
    )
    settings = {
        "input_size": [3, 32, 32],
        "interpolation": "bicubic",
        "crop_pct": 0.9,
        "mean": [0.4, 0.5, 0.6],
        "std": [0.2, 0.3, 0.4],
    }
    pixels = torch.stack([timm.data.create_transform(**settings)(image) for image in pictures(folder)])
    (folder / "config.json").write_text(json.dumps({"architecture": "resnet18", "pretrained_cfg": settings}))
    record(folder, model, lambda: model(pixels), torch.tensor([0, 2, 1]))


def tokenized(folder, tokenizer, **settings):
    folder.mkdir()
    tokenizer.train_from_iterator(TEXTS[:4] * 2, show_progress=False, **settings)
    tokenizer.save(str(folder / "tokenizer.json"))
    with open(folder / "texts.csv", "w", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in TEXTS)])
    return tokenizer


def word_pieces(folder, **settings):
    tokenizer = tokenized(folder, BertWordPieceTokenizer(**settings), vocab_size=170)
    tokenizer.post_processor = TemplateProcessing("[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokens.json").write_text(
        json.dumps([[text, tokenizer.encode(text, add_special_tokens=False).ids] for text in TEXTS])
    )
    tokenizer.enable_truncation(24)
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(TEXTS)
    return torch.tensor([own.ids for own in encoded]), torch.tensor([own.attention_mask for own in encoded])


def classifier(folder, model, **settings):
    ids, mask = word_pieces(folder, **settings)
    record(folder, model, lambda: model(ids, mask).logits, torch.tensor([0, 2, 1, 1, 0]))


def sentences(folder, model):
    ids, mask = word_pieces(folder)
    model.save_pretrained(folder)
    kinds = (("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize"))
    (folder / "modules.json").write_text(
        json.dumps([{"type": f"sentence_transformers.models.{kind}", "path": path} for kind, path in kinds])
    )
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True})
    )
    sums = (model(ids, mask).last_hidden_state * mask[..., None]).sum(1)
    np.save(folder / "expected.npy", torch.nn.functional.normalize(sums).detach().numpy())


def gpt2(folder):
    tokenizer = tokenized(folder, ByteLevelBPETokenizer(), vocab_size=330, special_tokens=["<|endoftext|>"])
    (folder / "tokens.json").write_text(json.dumps([[text, tokenizer.encode(text).ids] for text in TEXTS]))
    config = hf.GPT2Config(
        vocab_size=330,
        n_positions=24,
        n_embd=8,
        n_layer=2,
        n_head=2,
        resid_pdrop=0,
        embd_pdrop=0,
        attn_pdrop=0,
        tie_word_embeddings=False,
        bos_token_id=0,
        eos_token_id=0,
    )
    model = shaken(hf.GPT2LMHeadModel(config))
    ids = torch.tensor([tokenizer.encode("The cat sat").ids])
    written = model.generate(ids, do_sample=False, max_new_tokens=8)[0, ids.shape[1] :].tolist()
    (folder / "written.json").write_text(json.dumps(written))
    ids = torch.randint(330, (2, 6))
    np.save(folder / "ids.npy", ids)
    record(folder, model, lambda: model(ids).logits, torch.randint(330, (2, 6)))


def main(root):
    torch.manual_seed(1)
    resnet = hf.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[2, 1], **LABELS)
    vision(
        root / "resnet",
        shaken(hf.ResNetForImageClassification(resnet)),
        hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}),
    )
    vit = hf.ViTConfig(image_size=16, patch_size=4, **SIZES, **STILL, **LABELS)
    vision(
        root / "vit",
        shaken(hf.ViTForImageClassification(vit)),
        hf.ViTImageProcessorPil(size={"height": 16, "width": 16}),
    )
    timm_resnet(root / "timm")
    bert = hf.BertConfig(vocab_size=200, max_position_embeddings=24, **SIZES, **STILL, **LABELS)
    classifier(root / "bert", shaken(hf.BertForSequenceClassification(bert)))
    sentences(root / "sentences", shaken(hf.BertModel(bert)))
    still = {"dropout": 0, "attention_dropout": 0, "seq_classif_dropout": 0}
    distilled = hf.DistilBertConfig(
        vocab_size=200, max_position_embeddings=24, dim=8, n_layers=1, n_heads=2, hidden_dim=12, **still, **LABELS
    )
    classifier(root / "distilbert", shaken(hf.DistilBertForSequenceClassification(distilled)), lowercase=False)
    gpt2(root / "gpt2")
    with zipfile.ZipFile(Path(__file__).with_name("models.zip"), "w") as archive:
        for file in sorted(path for path in root.rglob("*") if path.is_file()):
            archive.writestr(zipfile.ZipInfo(str(file.relative_to(root))), file.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
