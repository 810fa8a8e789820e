"""Tiny random-weight models, their tokenizers, and synthetic questions."""

import csv
import random

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from analysis.scoring.engine import reference
from analysis.scoring.questions import Benchmark, Question

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
WORDS = ["red", "green", "blue", "stone", "river", "seven", "quickly", "under", "moon", "salt"]
CORPUS = [
    "The following are multiple choice questions (with answers) about",
    *(f"Question: {' '.join(WORDS)}?\n{letter}. red\nAnswer: {letter}" for letter in "ABCD"),
]
# Weights this large make attention sharp, so that a wrong mask or cap moves every number.
SHAPE = {
    "vocab_size": 400,
    "hidden_size": 24,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
SLIDING = {
    "use_sliding_window": True,
    "sliding_window": 9,
    "layer_types": ["sliding_attention", "full_attention"],
}
SMALL = {"vocab_size": 400, "bos_token_id": 1, "eos_token_id": 2}
CONFIGS = {
    "llama": SHAPE,
    "mistral": {**SHAPE, "sliding_window": 9},
    "qwen2": SHAPE | SLIDING,
    "qwen3": {**SHAPE, **SLIDING, "head_dim": 8},
    "smollm3": {**SHAPE, **SLIDING, "no_rope_layers": [1, 0]},
    "phi3": {**SHAPE, "sliding_window": 9},
    "gemma2": {
        **SHAPE,
        "head_dim": 8,
        "sliding_window": 9,
        "query_pre_attn_scalar": 5,
        "attn_logit_softcapping": 1.5,
        "final_logit_softcapping": 3.0,
    },
    "gpt2": {**SMALL, "n_embd": 24, "n_layer": 2, "n_head": 4, "initializer_range": 0.3},
    "t5": {
        "vocab_size": 400,
        "d_model": 24,
        "d_kv": 8,
        "d_ff": 48,
        "num_layers": 2,
        "num_heads": 3,
        "feed_forward_proj": "gated-gelu",
        "decoder_start_token_id": 0,
    },
    "bloom": {**SMALL, "hidden_size": 24, "n_layer": 2, "n_head": 4, "initializer_range": 0.3},
}


def build_tokenizer(template="$A", sentencepiece=False):
    """Byte-level BPE, or BPE that marks spaces the way Llama's and Phi's sentencepiece does."""
    core = Tokenizer(models.BPE())
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if sentencepiece:
        alphabet = [chr(code) for code in range(10, 127)]
        core.normalizer = normalizers.Sequence([normalizers.Prepend("▁")])
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
    specials = ["<pad>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(
        vocab_size=380, special_tokens=specials, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(CORPUS, trainer)
    core.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", bos_token="<s>", eos_token="</s>"
    )


def build_config(model_type, **changes):
    return transformers.AutoConfig.for_model(model_type, **CONFIGS[model_type] | changes)


def get_auto_class(config):
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForCausalLM


def save_model(directory, model_type="llama", *, seed=0, dtype=torch.float32, edit=None, **changes):
    config = build_config(model_type, **changes)
    torch.manual_seed(seed)
    model = get_auto_class(config).from_config(config)
    if edit:
        with torch.no_grad():
            edit(model)
    model.to(dtype).save_pretrained(directory)
    build_tokenizer("$A </s>" if config.is_encoder_decoder else "<s> $A").save_pretrained(directory)
    return directory


def perturb_norm_weights(model):
    """They are initialized to the identity, under which a norm that ignored them would pass."""
    for name, parameter in model.named_parameters():
        if "norm" in name:
            parameter += 0.1 * torch.randn_like(parameter)


def load_reference_model(directory):
    """The model exactly as transformers runs it, in float32 with its reference attention."""
    auto_class = get_auto_class(transformers.AutoConfig.from_pretrained(directory))
    return auto_class.from_pretrained(
        directory, dtype=torch.float32, attn_implementation="eager", use_kernels=False
    )


@torch.inference_mode()
def score_with_reference(model, requests):
    likelihoods = [reference.score_request(model, request) for request in requests]
    return np.array([[likelihood.logprob for likelihood in row] for row in likelihoods])


def build_benchmark(size=12, seed=0):
    rng = random.Random(seed)

    def draw_phrase(max_word_count):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, max_word_count)))

    def draw_question(subject, row):
        options = tuple(draw_phrase(4) for _ in range(4))
        return Question(subject, row, f"{draw_phrase(20)}?", options, rng.randrange(4))

    subjects = ["generated", "nonsense"]
    return Benchmark(
        "synthetic",
        [draw_question(subject, row) for subject in subjects for row in range(size // 2)],
        [draw_question(subject, row) for subject in subjects for row in range(5)],
    )


def write_questions(path, benchmark):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["subject", "question", *"ABCD", "answer", "split"])
        for split, questions in (("test", benchmark.questions), ("dev", benchmark.examples)):
            writer.writerows(
                [
                    question.subject,
                    question.text,
                    *question.options,
                    "ABCD"[question.answer_index],
                    split,
                ]
                for question in questions
            )
    return path
