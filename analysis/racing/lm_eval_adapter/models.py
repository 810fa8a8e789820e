"""A `--model` argument as one of lm-eval's models."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lm_eval.api.registry import get_model, model_registry
from lm_eval.models.api_models import LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER, TemplateAPI
from lm_eval.models.openai_completions import LocalChatCompletion
from lm_eval.utils import simple_parse_args_string

from analysis.errors import InputError
from analysis.racing.evaluator import EvaluatorError
from analysis.racing.tool_output import is_error_response
from analysis.redaction import redact_text
from analysis.scoring.lm_eval_registry import MODEL_NAME, register_engine
from analysis.scoring.model_source import hash_model_directory

BACKEND_PREFIX = re.compile(r"([\w-]{2,}):(.*)", re.DOTALL)  # one letter would be a Windows drive
# The arguments that name a model, in lm-eval's order of precedence.
NAME_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")
SHARED_ARGUMENTS = ("batch_size", "max_batch_size", "device")
# These decide no score, so they may change when a race is resumed.
OPERATIONAL_ARGUMENTS = {*SHARED_ARGUMENTS, "num_concurrent", "max_retries", "timeout"}
OPERATIONAL_ARGUMENTS |= {"max_batch_tokens", "parallelize", "gpu_memory_utilization"}


@dataclass(frozen=True)
class ModelSpec:
    """A model's name in the results, and lm-eval's `--model` and `--model_args`."""

    name: str
    backend: str
    arguments: dict[str, Any]

    def get_settings(self) -> dict[str, Any]:
        """Return all that decides the model's responses, including the files of a local model."""
        paths = {k: Path(str(v)) for k, v in self.arguments.items() if k in NAME_ARGUMENTS}
        return {
            "backend": self.backend,
            "arguments": {
                k: v for k, v in self.arguments.items() if k not in OPERATIONAL_ARGUMENTS
            },
            "revisions": {
                key: hash_model_directory(path) for key, path in paths.items() if path.is_dir()
            },
        }

    def load_model(self) -> Any:
        lm = get_model(self.backend).create_from_arg_obj(self.arguments)
        if isinstance(lm, LocalChatCompletion):
            lm.parse_generations = partial(_parse_chat_response, lm.parse_generations)
        if isinstance(lm, TemplateAPI):
            lm.parse_generations = partial(_parse_unless_error, lm.parse_generations)
            lm.parse_logprobs = partial(_parse_unless_error, lm.parse_logprobs)
        return lm


def parse_arguments(arguments: Any) -> dict[str, Any]:
    """Return a mapping, or lm-eval's "key=value,key=value", as a dictionary."""
    if isinstance(arguments, Mapping):
        return dict(arguments)
    return simple_parse_args_string(str(arguments or ""))


def parse_model(text: str, options: Mapping[str, Any]) -> ModelSpec:
    """Parse "BACKEND:ARGUMENTS", or "ID" or "ID,ARGUMENTS" for the scoring engine."""
    register_engine()
    match = BACKEND_PREFIX.fullmatch(text)
    backend, argument_text = match.groups() if match else (MODEL_NAME, f"pretrained={text}")
    if backend not in model_registry:
        raise InputError(
            f"lm-eval has no model backend {backend!r}. It has {', '.join(sorted(model_registry))}."
        )
    arguments = {key: options[key] for key in SHARED_ARGUMENTS if key in options}
    arguments |= parse_arguments(options.get("model_args")) | parse_arguments(argument_text)
    names = [arguments.pop("name", None), *map(arguments.get, NAME_ARGUMENTS)]
    if not any(names):
        raise InputError(
            f"{redact_text(text)} names no model. Write it as {backend}:model=NAME or "
            f"{backend}:pretrained=ID, or add the argument name=NAME."
        )
    return ModelSpec(str(next(filter(None, names))), backend, arguments)


def _parse_unless_error(parse_response: Any, outputs: Any, **keywords: Any) -> Any:
    """Raise for an error that came with HTTP status 200, which lm-eval takes as an empty answer."""
    if is_error_response(outputs):
        raise EvaluatorError(f"The server's response reports an error: {outputs}")
    return parse_response(outputs, **keywords)


def _parse_chat_response(parse_generations: Any, outputs: Any, **keywords: Any) -> list[str]:
    """Raise for a response with no message, which lm-eval takes as an empty answer.

    A completion with null content is the model's own answer. It gets lm-eval's placeholder here,
    because lm-eval would not pass it to the cache hook.
    """
    if not all(choice.get("message") for choice in outputs.get("choices") or [{}]):
        raise EvaluatorError(f"The server's response has no completion: {outputs}")
    return [
        LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER if text is None else text
        for text in parse_generations(outputs, **keywords)
    ]
