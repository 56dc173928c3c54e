"""Trained networks from the Hugging Face hub. With `seeded`, each has its real layers but needs no download."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from .case import Network, Recipe, Tensors, Wrapper, export, exported, onnx_runtime, record
from .samples import SENTENCES, normalised, photos, speech

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}
TEXT_AXES = {0: "batch", 1: "tokens"}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
IMAGENET_CATS = range(281, 286)


def _load(architecture: str, repository: str, seeded: bool, **unlike_default: Any) -> Any:
    import transformers

    kind = getattr(transformers, architecture)
    return (kind(kind.config_class(**unlike_default)) if seeded else kind.from_pretrained(repository)).eval()


def _tokens(repository: str, seeded: bool, sentences: list[str]) -> Tensors:
    """Token numbers, padded at the end, and their attention mask."""
    import transformers

    if seeded:
        rows = [[1000 + byte for byte in sentence.encode()[::4]] for sentence in sentences]
    else:
        rows = transformers.AutoTokenizer.from_pretrained(repository)(sentences)["input_ids"]
    pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    return pad([torch.tensor(row) for row in rows]), pad([torch.ones(len(row), dtype=torch.int64) for row in rows])


def resnet50(seeded: bool) -> Network:
    """Takes RGB from 0 to 1, so that `onward run` can give it an image file."""
    model = _load("ResNetForImageClassification", "microsoft/resnet-50", seeded, num_labels=1000)
    module = Wrapper(model, lambda network, images: network(normalised(images)).logits)
    cat = photos(224, 224, "chelsea.png")
    if not seeded and int(module(cat).argmax()) not in IMAGENET_CATS:
        raise RuntimeError("the trained ResNet-50 does not call chelsea.png a cat")
    data_sets: list[Tensors] = [(photos(256, 320, "astronaut.png", "rocket.jpg"),), (cat,)]
    return Network(module, {"images": IMAGE_AXES}, ["logits"], data_sets)


def _encoder(repository: str, seeded: bool, **unlike_default: Any) -> Network:
    def call(network: Any, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> Any:
        return network(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state

    batches = [_tokens(repository, seeded, sentences) for sentences in (SENTENCES, SENTENCES[:1])]
    return Network(
        Wrapper(_load("BertModel", repository, seeded, **unlike_default), call),
        dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], TEXT_AXES),
        ["last_hidden_state"],
        [(ids, mask, torch.zeros_like(ids)) for ids, mask in batches],
    )


def bert(seeded: bool) -> Network:
    return _encoder("google-bert/bert-base-uncased", seeded)


def vit(seeded: bool) -> Network:
    model = _load("ViTForImageClassification", "google/vit-base-patch16-224", seeded, num_labels=1000)
    batches = [photos(224, 224, "astronaut.png", "rocket.jpg"), photos(224, 224, "chelsea.png")]
    module = Wrapper(model, lambda network, images: network(images).logits)
    return Network(module, {"pixel_values": {0: "batch"}}, ["logits"], [(2 * images - 1,) for images in batches])


def detr(seeded: bool) -> Network:
    def call(network: Any, images: torch.Tensor) -> Tensors:
        result = network(images)
        return result.logits, result.pred_boxes

    model = _load("DetrForObjectDetection", "facebook/detr-resnet-50", seeded, num_labels=91)
    batches = [photos(320, 480, "chelsea.png"), photos(416, 400, "astronaut.png")]
    return Network(
        Wrapper(model, call),
        {"pixel_values": {2: "height", 3: "width"}},
        ["logits", "boxes"],
        [(normalised(images),) for images in batches],
    )


def whisper(seeded: bool) -> Network:
    import transformers

    def call(network: Any, features: torch.Tensor, ids: torch.Tensor) -> Any:
        mask = torch.ones_like(ids)
        return network(features, decoder_input_ids=ids, decoder_attention_mask=mask, use_cache=False).logits

    module = Wrapper(_load("WhisperForConditionalGeneration", "openai/whisper-tiny", seeded), call)
    features = transformers.WhisperFeatureExtractor()(speech(), sampling_rate=16000, return_tensors="pt").input_features
    # Start of transcript, English, transcribe, no timestamps.
    prompt = torch.tensor([[50258, 50259, 50359, 50363]])
    longer = torch.cat([prompt, module(features, prompt)[:, -1:].argmax(-1)], 1)
    inputs = {"input_features": {}, "decoder_input_ids": {1: "tokens"}}
    return Network(module, inputs, ["logits"], [(features, prompt), (features, longer)])


def distilgpt2(seeded: bool) -> Network:
    """One graph reads a prompt with an empty cache, goes on with several tokens, and decodes a single one."""
    import transformers

    def call(network: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Tensors:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        positions = (mask.cumsum(1) - 1)[:, past[0].shape[2] :]
        logits = network(input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        layers: list[Any] = cache.layers
        return logits, *(tensor for layer in layers for tensor in (layer.keys, layer.values))

    model = _load("GPT2LMHeadModel", "distilbert/distilgpt2", seeded, n_layer=6)
    module, config = Wrapper(model, call), model.config
    ids, mask = _tokens("distilbert/distilgpt2", seeded, SENTENCES[:2])
    past = [torch.zeros(2, config.n_head, 0, config.n_embd // config.n_head)] * (2 * config.n_layer)
    steps: list[Tensors] = []
    for start, end in (0, 7), (7, 10), (10, 11):
        steps.append((ids[:, start:end].clone(), mask[:, :end].clone(), *past))
        past = [tensor.detach() for tensor in module(*steps[-1])[1:]]
    parts = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]
    inputs = {"input_ids": TEXT_AXES, "attention_mask": {0: "batch", 1: "all_tokens"}}
    inputs |= {f"past.{part}": {0: "batch", 2: "past_tokens"} for part in parts}
    return Network(module, inputs, ["logits", *(f"present.{part}" for part in parts)], [steps[1], steps[0], steps[2]])


def _small_encoder(seeded: bool) -> Network:
    return _encoder(MINILM, seeded, hidden_size=384, num_hidden_layers=6, intermediate_size=1536)


def _minilm(quantised: bool, folder: Path, seeded: bool) -> None:
    """The hub's own ONNX files. Only ONNX Runtime can say what the quantised one gives."""
    import huggingface_hub
    from onnxruntime.quantization import quantize_dynamic

    model = folder / "model.onnx"
    torch.manual_seed(0)
    network = _small_encoder(seeded)
    if seeded:
        export(network, model, "torchscript")
        if quantised:
            quantize_dynamic(model, model)
    else:
        name = "onnx/model_quantized.onnx" if quantised else "onnx/model.onnx"
        shutil.copyfile(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name), model)
    record(folder, network, onnx_runtime(model) if quantised else network.module)


def _both_exporters(build: Callable[[bool], Network]) -> list[Recipe]:
    return [
        Recipe(f"{build.__name__}_torchscript", "pretrained", exported(build, "torchscript"), trained=True),
        Recipe(f"{build.__name__}_dynamo", "pretrained", exported(build, "dynamo"), trained=True),
    ]


RECIPES = [
    Recipe("resnet50_trained", "pretrained", exported(resnet50), trained=True),
    Recipe("minilm", "pretrained", partial(_minilm, False), trained=True, network=_small_encoder),
    Recipe("minilm_quantised", "pretrained", partial(_minilm, True), trained=True),
    *(recipe for build in (bert, vit, detr, whisper, distilgpt2) for recipe in _both_exporters(build)),
]
