"""Quantized models, adapters and hub kernels, all through `from_pretrained`."""

import json
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations import hub_kernels

from analysis.errors import InputError
from analysis.scoring.engine.executor import Engine
from analysis.scoring.engine.tokens import tokenize_prompts
from analysis.scoring.job import score_model
from analysis.scoring.loading import load_model, prepare_model
from analysis.scoring.model_source import locate_model
from analysis.scoring.questions.prompts import build_prompts
from tests.scoring import tiny

CPU = torch.device("cpu")
SHAPE = {"hidden_size": 64, "intermediate_size": 128}  # multiples of the 4-bit block size
TOLERANCE = 2e-4  # float32 rounding; a layer that ignores its scales is off by 1 or more


def assert_matches_plain_forward(model, reference_model, tolerance=TOLERANCE):
    prompts = build_prompts(tiny.build_benchmark(6), "text")
    requests = tokenize_prompts(prompts, tiny.build_tokenizer("<s> $A"), model.config)
    expected = tiny.score_with_reference(reference_model, requests)
    np.testing.assert_allclose(
        Engine(model).score_requests(requests), expected, rtol=0, atol=tolerance
    )


def update_config(directory, **changes):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def add_adapter(directory, seed):
    torch.manual_seed(seed)
    config = peft.LoraConfig(target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    model = peft.get_peft_model(tiny.load_reference_model(directory), config)
    model.save_pretrained(directory)
    return model.merge_and_unload()


@pytest.mark.filterwarnings("ignore:MatMul8bitLt")
@pytest.mark.parametrize("device_name", tiny.DEVICES)
@pytest.mark.parametrize(("bit_count", "engine_path"), [(8, "plain"), (4, "tree")])
def test_bitsandbytes_matches_plain_forward(bit_count, engine_path, device_name, tmp_path):
    load = transformers.AutoModelForCausalLM.from_pretrained
    options = {"dtype": torch.float32, "device_map": device_name, "use_kernels": False}
    source = tiny.save_model(tmp_path / "source", dtype=torch.bfloat16, **SHAPE)
    quantization = transformers.BitsAndBytesConfig(**{f"load_in_{bit_count}bit": True})
    load(source, quantization_config=quantization, **options).save_pretrained(tmp_path / "model")
    model = load_model(tmp_path / "model", "float32", torch.device(device_name))
    assert Engine(model).backend == engine_path
    assert_matches_plain_forward(model, load(tmp_path / "model", **options))


@pytest.mark.parametrize("device_name", tiny.DEVICES)
def test_fp8_matches_weights_multiplied_by_their_scales(device_name, tmp_path, monkeypatch):
    # transformers keeps FP8 layers only where it sees a GPU that supports them.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
    directory = tiny.save_model(tmp_path / "fp8", dtype=torch.bfloat16, **SHAPE)
    reference_model = tiny.load_reference_model(directory).requires_grad_(False)
    tensors, scale = load_file(directory / "model.safetensors"), 2**-6
    for name in [name for name in tensors if name.endswith("proj.weight")]:
        tensors[name] = (tensors[name] / scale).to(torch.float8_e4m3fn)
        tensors[f"{name}_scale_inv"] = torch.full([n // 32 for n in tensors[name].shape], scale)
        reference_model.get_parameter(name).copy_(tensors[name].float() * scale)
    save_file(tensors, directory / "model.safetensors")
    quantization = {"quant_method": "fp8", "weight_block_size": [32, 32]}
    update_config(directory, quantization_config=quantization)
    model = load_model(directory, "float32", torch.device(device_name))
    assert Engine(model).backend == "tree"
    assert_matches_plain_forward(model, reference_model)


def test_linear_layer_with_replaced_forward_is_not_patched(model_directory):
    def load_scaled_model():
        model = tiny.load_reference_model(model_directory)
        layer = model.model.layers[0].mlp.down_proj
        layer.forward = lambda inputs: 3 * inputs @ layer.weight.T
        return model

    assert_matches_plain_forward(prepare_model(load_scaled_model(), "float32"), load_scaled_model())


def test_adapter_matches_merged_weights(tmp_path):
    directory = tiny.save_model(tmp_path, dtype=torch.bfloat16)
    merged_model = add_adapter(directory, seed=0)
    assert_matches_plain_forward(load_model(directory, "float32", CPU), merged_model)


def test_adapter_on_the_hub_is_downloaded_and_applied(hub, tmp_path):
    hub.models["synthetic/adapted"] = directory = tiny.save_model(tmp_path / "model")
    merged_model = add_adapter(directory, seed=0)
    model_source = locate_model("synthetic/adapted")
    model_source.download_weights()
    assert_matches_plain_forward(load_model(model_source.directory, "float32", CPU), merged_model)


def test_adding_or_retraining_an_adapter_changes_the_revision(synthetic_benchmark, tmp_path):
    directory = tiny.save_model(tmp_path / "model")
    retrained = shutil.copytree(directory, tmp_path / "retrained")
    add_adapter(retrained, seed=1)
    score_model(locate_model(str(directory)), synthetic_benchmark, tmp_path / "base")
    add_adapter(directory, seed=0)
    score_model(locate_model(str(directory)), synthetic_benchmark, tmp_path / "adapted")
    shutil.copy(retrained / "adapter_model.safetensors", directory)
    for name in ("base", "adapted"):
        with pytest.raises(InputError, match="model revision was"):
            score_model(locate_model(str(directory)), synthetic_benchmark, tmp_path / name)


def test_adapter_without_peft_raises(tmp_path, monkeypatch):
    add_adapter(tiny.save_model(tmp_path), seed=0)
    monkeypatch.setattr("analysis.scoring.loading.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install peft"):
        load_model(tmp_path, "float32", CPU)


@pytest.mark.parametrize("device_name", tiny.DEVICES)
def test_loading_does_not_enable_hub_kernels(device_name, hub, tmp_path):
    directory = tiny.save_model(tmp_path / "model", "qwen3")
    update_config(directory, attn_implementation="kernels-community/flash-attn2")
    model = load_model(directory, "float32", torch.device(device_name))
    assert not model.use_kernels
    assert model.config._attn_implementation == "sdpa"
    assert hub.requests == []


def test_layer_that_requests_a_hub_kernel_raises(hub, model_directory):
    model = load_model(model_directory, "float32", CPU)
    model.lm_head.register_forward_pre_hook(
        lambda *_: hub_kernels.get_kernel("synthetic/kernel", version=1)
    )
    with pytest.raises(InputError, match="needs the kernel synthetic/kernel"):
        assert_matches_plain_forward(model, tiny.load_reference_model(model_directory))
    assert hub.requests == []
