"""Loading a model's files with transformers. Code that comes with a model is never run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open
from transformers.quantizers import AutoHfQuantizer

from analysis.errors import InputError
from analysis.scoring.engine import precision, prefix_tree, seq2seq
from analysis.scoring.engine.hub_kernels import forbid_hub_kernels
from analysis.scoring.engine.layers import fuse_layers
from analysis.scoring.engine.memory import is_out_of_memory
from analysis.scoring.model_source import ADAPTER_CONFIG, SAFETENSORS_PATTERN

SAFE_LOADING_OPTIONS: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
# Their quantized layers need kernels from the hub, so their weights are dequantized on loading.
DEQUANTIZED_METHODS = ("fp8", "mxfp4")
# Flan-T5's own config.json triggers this advice to its authors. The weights load correctly.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda record: "so we will NOT tie them" not in record.getMessage()
)


def load_config(directory: Path) -> Any:
    with _translate_loading_errors(directory):
        config = transformers.AutoConfig.from_pretrained(directory, **SAFE_LOADING_OPTIONS)
    is_masked_lm = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if is_masked_lm and not (config.is_encoder_decoder or getattr(config, "is_decoder", False)):
        raise InputError(
            f"A {config.model_type} model is a masked language model, not a causal one."
        )
    return config


def load_tokenizer(directory: Path) -> Any:
    with _translate_loading_errors(directory):
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **SAFE_LOADING_OPTIONS)
    if not tokenizer("Answer", add_special_tokens=False)["input_ids"]:
        raise InputError(f"{directory} has no tokenizer. Save one there with `save_pretrained`.")
    return tokenizer


def load_model(directory: Path, dtype: str, device: torch.device) -> Any:
    """Return the model on `device`, set to compute in `dtype`."""
    config = load_config(directory)
    auto_class: Any = transformers.AutoModelForCausalLM
    if config.is_encoder_decoder:
        auto_class = transformers.AutoModelForSeq2SeqLM
    # sdpa has no soft-cap, and some releases of transformers drop it silently.
    attention_softcap = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    has_adapter = (directory / ADAPTER_CONFIG).is_file()
    if has_adapter and not find_spec("peft"):  # transformers would silently ignore the adapter
        raise InputError(f"{directory} has a PEFT adapter. To apply it, run: pip install peft")
    quantization = getattr(config, "quantization_config", None)
    can_upcast_lazily = prefix_tree.supports_architecture(config) and not (
        quantization or has_adapter
    )
    with _translate_loading_errors(directory), forbid_hub_kernels():
        if quantization:
            _configure_quantization(quantization, directory)
        storage_dtype = (
            _detect_storage_dtype(directory) if dtype == "float32" and can_upcast_lazily else dtype
        )
        model, loading_info = auto_class.from_pretrained(
            directory,
            config=config,
            dtype=getattr(torch, storage_dtype),
            device_map=device,  # directly: Colab has less main memory than GPU memory
            attn_implementation="eager" if attention_softcap else None,
            use_kernels=False,  # the default downloads and runs code from the hub on CUDA
            output_loading_info=True,
            **SAFE_LOADING_OPTIONS,
        )
    if missing_keys := sorted(loading_info["missing_keys"]):
        raise InputError(
            f"{directory} lacks {len(missing_keys)} of the model's weights, e.g. {missing_keys[0]}."
        )
    return prepare_model(model, dtype)


def prepare_model(model: Any, dtype: str) -> Any:
    patch_layers(model, dtype)
    return model.eval().requires_grad_(False)


def patch_layers(model: Any, dtype: str) -> None:
    """Set a faster or more precise `forward` on the layers that have one for `dtype`."""
    has_packed_backend = (
        prefix_tree.supports_architecture(model.config)
        or model.config.model_type in seq2seq.ARCHITECTURES
    )
    if dtype != "float32":
        precision.upcast_head(model)
    elif has_packed_backend:
        precision.upcast_model(model)
    fuse_layers(model)


def _configure_quantization(quantization: dict[str, Any], directory: Path) -> None:
    method = quantization.get("quant_method")
    if not AutoHfQuantizer.supports_quant_method(quantization):
        # transformers would load the quantized values as if they were the weights.
        raise InputError(f"{directory} is quantized with {method!r}, which transformers lacks.")
    if method in DEQUANTIZED_METHODS:
        quantization["dequantize"] = True


def _detect_storage_dtype(directory: Path) -> str:
    """Return the smallest lossless dtype, from the weight files: config.json can be wrong."""
    tensor_dtypes = set()
    for path in directory.glob(SAFETENSORS_PATTERN):
        with safe_open(path, "pt") as file:
            tensor_dtypes |= {file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
    return {("BF16",): "bfloat16", ("F16",): "float16"}.get(tuple(tensor_dtypes), "float32")


@contextmanager
def _translate_loading_errors(directory: Path) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (ImportError, OSError, RuntimeError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        if is_out_of_memory(error):
            reason = "it does not fit in this device's memory."
        raise InputError(f"Could not load a language model from {directory}: {reason}") from error
