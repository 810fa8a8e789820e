"""A `--model` argument as one of Inspect's models, with the options of its runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml
from inspect_ai.model import GenerateConfig, get_model

from analysis.errors import InputError
from analysis.redaction import redact_text

GENERATE_OPTIONS = set(GenerateConfig.model_fields)
# Arguments of Inspect's `eval`. Those that are not limits decide no score.
RUN_OPTIONS = {"retry_on_error", "max_samples", "max_sandboxes", "max_subprocesses", "log_level"}
LIMIT_OPTIONS = {
    f"{name}_limit" for name in ("message", "token", "turn", "time", "working", "cost")
}
MODEL_OPTIONS = {"model_args", "model_base_url", *GENERATE_OPTIONS, *RUN_OPTIONS, *LIMIT_OPTIONS}
# These may change when a race is resumed.
OPERATIONAL_OPTIONS = {"max_retries", "timeout", "attempt_timeout", "stream_idle_timeout"}
OPERATIONAL_OPTIONS |= {"max_connections", "adaptive_connections", *RUN_OPTIONS}
DEFAULT_MAX_RETRIES = 5  # Inspect's default is to retry forever, so an error would stop nothing


@dataclass(frozen=True)
class ModelSpec:
    """A model's name in the results, and the arguments of Inspect's `get_model` and `eval`."""

    name: str
    model: str
    model_arguments: dict[str, Any]
    eval_arguments: dict[str, Any]

    def get_settings(self) -> dict[str, Any]:
        """Return all that decides the model's answers."""
        options = {k: v for k, v in self.eval_arguments.items() if k not in OPERATIONAL_OPTIONS}
        return {"model": self.model, "arguments": self.model_arguments, "options": options}

    def create_model(self) -> Any:
        config = {k: v for k, v in self.eval_arguments.items() if k in GENERATE_OPTIONS}
        return get_model(self.model, config=GenerateConfig(**config), **self.model_arguments)


def parse_arguments(arguments: Any) -> dict[str, Any]:
    """Return a mapping, or "key=value,key=value", as a dictionary. Inspect reads values as YAML."""
    if isinstance(arguments, Mapping):
        return dict(arguments)
    parsed = {}
    for assignment in filter(None, str(arguments or "").split(",")):
        key, separator, value = assignment.partition("=")
        if not separator:
            raise InputError(f"An argument must be KEY=VALUE, got {redact_text(assignment)!r}.")
        try:
            parsed[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            parsed[key.strip()] = value
    return parsed


def parse_model(text: str, options: Mapping[str, Any]) -> ModelSpec:
    """Parse "PROVIDER/MODEL,KEY=VALUE,...". Its arguments override the shared `options`."""
    model, _, argument_text = text.partition(",")
    if "/" not in model:
        raise InputError(f"An Inspect model is PROVIDER/MODEL, got {redact_text(model)!r}.")
    arguments = {"max_retries": DEFAULT_MAX_RETRIES}
    arguments |= {key: value for key, value in options.items() if key in MODEL_OPTIONS}
    if "model_base_url" in arguments:
        arguments["base_url"] = arguments.pop("model_base_url")
    arguments |= parse_arguments(arguments.pop("model_args", None)) | parse_arguments(argument_text)
    name = str(arguments.pop("name", model))
    return ModelSpec(
        name,
        model,
        model_arguments={k: v for k, v in arguments.items() if k not in MODEL_OPTIONS},
        eval_arguments={k: v for k, v in arguments.items() if k in MODEL_OPTIONS},
    )
