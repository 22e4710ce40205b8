"""Fetches a model of the SmolLM2 family and converts it for CTranslate2, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from numpy.typing import NDArray
from tokenizers import Tokenizer

from kibitz_agent.providers.local.engine import END, START
from kibitz_runtime.errors import StartupError
from kibitz_runtime.model_cache import download

_FAMILY = {
    "model_type": "llama",
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
    "rope_scaling": None,
}


def fetch(repository: str) -> Path:
    """The small files come first, so that a model of another family is refused before its weights."""
    config = json.loads(download(repository, "config.json").read_bytes())
    of_the_family = all(config.get(key) == value for key, value in _FAMILY.items())
    if not of_the_family or START not in _vocabulary(download(repository, "tokenizer.json").parent):
        raise StartupError(
            f"The `local` kind runs only SmolLM2 models, and {repository} is not one. "
            "Serve it with Ollama or llama.cpp, and use the `ollama` or `openai` kind."
        )
    return download(repository, "model.safetensors").parent


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    spec = TransformerDecoderModelSpec.from_config(
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        rotary_base=config["rope_theta"],
        rotary_dim=0,
        rotary_interleave=False,
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
    )
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = START, END, END
    spec.register_vocabulary(_vocabulary(source))
    _place_weights(spec.decoder, source / "model.safetensors")
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _vocabulary(source: Path) -> list[str]:
    ids = Tokenizer.from_file(source / "tokenizer.json").compile().get_vocab()
    return sorted(ids, key=lambda token: ids[token])


def _place_weights(decoder: Any, file: Path) -> None:
    tensors = dict(safetensors.deserialize(file.read_bytes()))  # type: ignore[no-untyped-call]

    def take(name: str) -> NDArray[np.float32]:
        tensor = tensors.pop(f"model.{name}.weight")
        # A bfloat16, which numpy lacks, is a float32 without its low 16 bits.
        bits: NDArray[np.uint32] = np.left_shift(np.frombuffer(tensor["data"], "<u2"), 16, dtype=np.uint32)
        return bits.view(np.float32).reshape(tensor["shape"])

    decoder.scale_embeddings = False
    decoder.projection.weight = decoder.embeddings.weight = take("embed_tokens")
    decoder.layer_norm.gamma = take("norm")
    for number, layer in enumerate(decoder.layer):
        attention, ffn, at = layer.self_attention, layer.ffn, f"layers.{number}"
        attention.layer_norm.gamma = take(f"{at}.input_layernorm")
        ffn.layer_norm.gamma = take(f"{at}.post_attention_layernorm")
        for linear, parts in (
            (attention.linear[0], ("self_attn.q", "self_attn.k", "self_attn.v")),
            (attention.linear[1], ("self_attn.o",)),
            (ffn.linear_0, ("mlp.gate",)),
            (ffn.linear_0_noact, ("mlp.up",)),
            (ffn.linear_1, ("mlp.down",)),
        ):
            linear.weight = np.vstack([take(f"{at}.{part}_proj") for part in parts])
