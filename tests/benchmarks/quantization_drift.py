"""The drift of a small model whose weights are rounded to 8 and to 4 bits.

python tests/benchmarks/quantization_drift.py OUTPUT_DIRECTORY [--questions 60] [--mmlu DIRECTORY]
"""

import argparse
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import analysis

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASELINE = "original"
BIT_COUNTS = {"int8": 8, "int4": 4}


def round_weights(weights, bit_count):
    """Return `weights` rounded to the nearest level of a symmetric grid, with a scale per row."""
    max_level = 2 ** (bit_count - 1) - 1
    scales = weights.abs().amax(dim=1, keepdim=True) / max_level
    return (weights / scales).round() * scales


def save_rounded_model(bit_count, directory):
    """Round the linear layers of the transformer blocks. The embeddings stay as they are."""
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    for layer in model.model.layers.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.weight.data = round_weights(layer.weight.data, bit_count)
    model.save_pretrained(directory)
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(directory)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--questions", type=int, default=60)
    parser.add_argument("--mmlu", help="A directory of MMLU's CSVs; by default, it is downloaded.")
    arguments = parser.parse_args()
    options = {"questions": arguments.questions, "mmlu": arguments.mmlu, "dtype": "float32"}

    analysis.score(MODEL, arguments.output_directory, name=BASELINE, **options)
    for name, bit_count in BIT_COUNTS.items():
        with tempfile.TemporaryDirectory() as model_directory:
            save_rounded_model(bit_count, model_directory)
            analysis.score(model_directory, arguments.output_directory, name=name, **options)

    results = analysis.load(arguments.output_directory, log_probabilities=True)
    for name in BIT_COUNTS:
        print(analysis.compare(results, name, BASELINE, drift=True).to_markdown(), end="\n\n")


if __name__ == "__main__":
    main()
