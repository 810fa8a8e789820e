"""The fields of an Inspect log that reading needs, from `.eval` (a zip archive) or `.json`."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from analysis.files import jsonfile, zipped
from analysis.files.input_file import InputFile
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import COST_UNITS, LoadOptions
from analysis.readers.side_values import classify_stop_reason

TRUNCATION_MARKS = ("...", "(content truncated)")
MODEL_GRADED = re.compile(r"grade[dr]|judge", re.IGNORECASE)  # in a scorer's name


class Score(Struct):
    value: Any = None
    sample_id: int | str | None = None
    answer: Any = None
    reason: Any = None


class Usage(Struct, gc=False):
    output_tokens: float | None = None
    total_tokens: float | None = None
    total_cost: float | None = None


class Choice(Struct, gc=False):
    stop_reason: str | None = None


class Output(Struct):
    choices: list[Choice] = []


class Sample(Struct):
    id: int | str
    epoch: int = 1
    uuid: str | None = None
    input: str | list[dict[str, Any]] = ""
    choices: list[str] | None = None
    scores: dict[str, Score] | None = None
    metadata: dict[str, Any] | list[Any] | None = None
    invalidation: Any = None
    attachments: dict[str, msgspec.Raw] | list[Any] = {}
    target: Any = None
    model_usage: dict[str, Usage] | list[Any] | None = None
    working_time: Any = None
    error: Any = None  # a message in a summary, and else an object
    limit: Any = None  # likewise, a type or an object
    output: Output | str | list[Any] | None = None  # summaries have none

    def get_usage(self, model: str) -> Usage | None:
        return self.model_usage.get(model) if isinstance(self.model_usage, dict) else None

    @property
    def is_truncated(self) -> bool:
        choices = self.output.choices if isinstance(self.output, Output) else ()
        return bool(choices and classify_stop_reason(choices[0].stop_reason))


class FullScore(Score):
    explanation: Any = None


class FullChoice(Choice):
    message: dict[str, Any] = {}


class FullOutput(Output):
    choices: list[FullChoice] = []  # type: ignore[assignment]


class Event(Struct):
    """Of a model's call, or of the start of a span or step, whose kind is `type`."""

    event: str = ""
    type: Any = None
    working_start: float | None = None
    model: Any = None
    role: Any = None
    cache: Any = None
    output: Any = None


class FullSample(Sample):
    """With the fields that are long, and so decoded only on request."""

    scores: dict[str, FullScore] | None = None  # type: ignore[assignment]
    output: FullOutput | str | list[Any] | None = None
    events: list[Event] = []


class Reduction(Struct):
    scorer: str
    samples: list[Score]
    reducer: str | None = None


class Total(Struct):
    name: str
    scorer: str = ""
    reducer: str | None = None
    metrics: dict[str, dict[str, Any]] = {}


class EarlyStopping(Struct):
    early_stops: list[Sample] = []


class Totals(Struct):
    scores: list[Total] = []
    total_samples: int = 0
    early_stopping: EarlyStopping | None = None
    sample_reductions: list[Reduction] = []  # where early versions kept them


class Log(Struct):
    eval: dict[str, Any]
    status: str = "started"
    plan: dict[str, Any] = {}
    invalidated: bool = False
    results: Totals | None = None
    samples: list[Sample] | None = None
    reductions: list[Reduction] | None = None

    @property
    def model(self) -> str:
        return str(self.eval.get("model"))

    @property
    def has_other_roles(self) -> bool:
        """Whether a grader or any other role may have added to the samples' usage and time."""
        models = {model for sample in self.samples or () for model in sample.model_usage or ()}
        is_graded = any(MODEL_GRADED.search(total.scorer) for total in self.totals.scores)
        return bool(is_graded or self.get_section("model_roles") or models - {self.model})

    @property
    def totals(self) -> Totals:
        return self.results or Totals()

    @property
    def early_stops(self) -> set[tuple[str, int]]:
        """The id and epoch of each sample that an early stopping rule skipped."""
        stops = (self.totals.early_stopping or EarlyStopping()).early_stops
        return {(str(stop.id), stop.epoch) for stop in stops}

    def get_section(self, name: str) -> dict[str, Any]:
        """Return an object of the `eval` header. R's vitals writes an empty one as a list."""
        section = self.eval.get(name)
        return section if isinstance(section, dict) else {}


class FullLog(Log):
    samples: list[FullSample] | None = None  # type: ignore[assignment]


def read_log(file: InputFile, options: LoadOptions) -> Log:
    """Return the log, with `FullSample`s if the side values of `options` need them."""
    has_cost = options.cost in COST_UNITS
    if file.container_type != "zip":
        return jsonfile.read(file, FullLog if options.text or has_cost else Log)
    with file.open(streamed=True) as stream, zipfile.ZipFile(stream) as archive:

        def decode_member(name: str, schema: Any) -> Any:
            location = f"{file}, {name}"
            return jsonfile.decode(zipped.read_member(archive, name, location), location, schema)

        def list_members(prefix: str) -> list[str]:
            return [name for name in archive.namelist() if name.startswith(prefix)]

        header_name = "header.json" if "header.json" in file.keys else "_journal/start.json"
        log = decode_member(header_name, Log)
        summary_names = list_members("summaries.json") or list_members("_journal/summaries/")
        log.samples = [s for name in summary_names for s in decode_member(name, list[Sample])]
        # Summaries are quick to read, but truncate questions, and may lack options or invalidation.
        sample_names = list_members("samples/")
        is_truncated = any(get_question(s).endswith(TRUNCATION_MARKS) for s in log.samples)
        lacks_choices = (
            sample_names
            and not any(sample.choices for sample in log.samples)
            and decode_member(sample_names[0], Sample).choices
        )
        is_full = options.text or (has_cost and log.has_other_roles)
        if is_full or is_truncated or lacks_choices or log.invalidated:
            schema = FullSample if is_full else Sample
            log.samples += [_drop_attachments(decode_member(n, schema)) for n in sample_names]
        else:
            _read_stop_reasons(log, set(sample_names), lambda name: decode_member(name, Sample))
        if "reductions.json" in file.keys:
            log.reductions = decode_member("reductions.json", list[Reduction])
    return log


def _read_stop_reasons(log: Log, names: set[str], read_sample: Callable[[str], Sample]) -> None:
    """Give their `output` to the summaries of the truncated samples.

    To open every sample is slow, and those that reached a token limit have the most output tokens.
    So they are opened in that order, up to the first that was not truncated.
    """
    model = log.model

    def count_output_tokens(sample: Sample) -> float:
        return getattr(sample.get_usage(model), "output_tokens", 0) or 0

    for summary in sorted(log.samples or (), key=count_output_tokens, reverse=True):
        name = f"samples/{summary.id}_epoch_{summary.epoch}.json"
        if name in names and not (summary.error or summary.limit):
            summary.output = read_sample(name).output
            if not summary.is_truncated:
                return


def get_question(sample: Sample) -> str:
    """Return the last user message, which neither a system prompt nor worked examples change."""
    content: Any = sample.input
    if isinstance(content, list):
        messages = [message.get("content") for message in content if message.get("role") == "user"]
        content = messages[-1] if messages else ""
    if isinstance(content, list):  # summaries replace each image by a word in parentheses
        texts = (str(item.get("text", "")) for item in content if isinstance(item, dict))
        content = next((text for text in texts if text and not text.startswith("(")), "")
    text = str(content)
    if text.startswith("attachment://"):
        attachment = dict(sample.attachments).get(text.removeprefix("attachment://"), b'""')
        text = str(msgspec.json.decode(attachment))
    return " ".join(text.split())


def build_settings(log: Log) -> LogSettings:
    """Return what Inspect itself uses to tell the tasks of an eval set apart, and the provider."""
    steps = log.plan.get("steps") or []
    config, task_args = log.get_section("config"), log.get_section("task_args")
    task = {
        "task_args": task_args,
        "plan": log.plan.get("config"),
        "solver": "+".join(str(step.get("solver")).rpartition("/")[2] for step in steps),
    }
    task |= {f"step{index}": step.get("params") for index, step in enumerate(steps)}
    task |= {key: value for key, value in config.items() if key.endswith("_limit")}
    for role, models in log.get_section("model_roles").items():
        for index, model in enumerate(models if isinstance(models, list) else [models]):
            name = f"{role}{index or ''}"
            options = dict(model.get("config") or {}) | dict(model.get("args") or {})
            task[name] = model.get("model")
            task |= {f"{name}_{key}": value for key, value in options.items()}
    protocol = {
        key: value for key, value in task_args.items() if "shot" in key and "seed" not in key
    }
    protocol |= {"version": log.eval.get("task_version"), "grader": task.get("grader")}
    if any(total.reducer not in (None, "mean") for total in log.totals.scores):
        protocol["epochs"] = config.get("epochs")  # the best of three is not the best of two
    return LogSettings(
        model={
            "model_args": log.get_section("model_args"),
            "generation": log.get_section("model_generate_config"),
            "base_url": log.eval.get("model_base_url"),
        },
        task=task,
        protocol=protocol,
        source_revision=str(log.get_section("revision").get("commit", "")),
    )


def _drop_attachments(sample: Sample) -> Sample:
    """Keep only the question, as attachments can hold a whole transcript."""
    return msgspec.structs.replace(sample, input=get_question(sample), attachments={})
