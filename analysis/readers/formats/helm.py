"""HELM's run directories: `per_instance_stats.json`, with `run_spec.json` and `stats.json`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec

from analysis.data.diagnostics import Diagnostic, create_note, create_skipped
from analysis.errors import InputError
from analysis.files import jsonfile
from analysis.files.input_file import InputFile
from analysis.files.json_paths import get_path
from analysis.files.labels import dictionary_encode
from analysis.readers.batch import (
    MetricSpec,
    Provenance,
    ScoreBatch,
    ScoreStatus,
    build_long_table,
    compute_digest,
    hash_texts,
)
from analysis.readers.formats.completeness import get_model_name
from analysis.readers.log_settings import LogSettings
from analysis.readers.options import LoadOptions
from analysis.readers.side_values import (
    NO_FAILURE,
    NO_SIDE_VALUES,
    TRUNCATED,
    SideValues,
    add_counts,
    extract_side_values,
)

# The main metric of each group in HELM's own schemas, where it is not multiple choice's usual one.
# Higher is better for all of them.
MAIN_METRICS = {
    "f1_score": "narrative_qa natural_qa_closedbook natural_qa_openbook_longans quac",
    "final_number_exact_match": "gsm",
    "math_equiv_chain_of_thought": "math_chain_of_thought",
    "math_equiv": "math_regular",
    "quasi_exact_match": "babi_qa bbq boolq civil_comments imdb legalbench lsat_qa med_qa raft",
    "chain_of_thought_correctness": "gpqa mmlu_pro",
    "ifeval_strict_accuracy": "ifeval",
    "wildbench_score_rescaled": "wildbench",
    "omni_math_accuracy": "omni_math",
    "bleu_4": "wmt_14",
}
CLUSTER_ARGUMENTS = {"subject", "subset", "category", "domain", "topic"}
# Arguments that change how a scenario is prompted. Any other is taken to change its questions.
PROMPT_ARGUMENT = re.compile(
    r"method|stop|.*(prompt|format|instruction|train|thought|shot|augment).*"
)
SIDE_FILE = re.compile(r"(run_spec|stats|scenario(_state)?|instances|display_\w+)\.json")
RUN_STATISTIC = re.compile(
    r"num_.*|finish_reason_.*|training_.*|prompt_truncated|batch_size|max_prob|logprob"
    r"|predicted_index|.*_runtime"
)
MAX_LETTER_TOKENS = 5  # HELM's default limit for a multiple choice
StatKey = tuple[str, str]  # a metric and a split
RowKey = tuple[str, int]  # an instance id and a trial
Values = dict[StatKey, dict[RowKey, float | None]]


class Name(msgspec.Struct):
    name: str
    split: str | None = None
    sub_split: str | None = None
    perturbation: Any = None


class Stat(msgspec.Struct):
    name: Name
    mean: float | None = None

    @property
    def key(self) -> StatKey:
        return self.name.name, self.name.split or ""


class Instance(msgspec.Struct):
    instance_id: str
    stats: list[Stat]
    train_trial_index: int = 0
    perturbation: Any = None


class Question(msgspec.Struct):
    id: str
    input: dict[str, Any]
    references: list[Any] = []
    perturbation: Any = None

    @property
    def key(self) -> list[Any]:
        correct = (r for r in self.references if "correct" in (get_path(r, "tags") or ()))
        return [get_path(reference, "output.text") for reference in correct]


class Prediction(msgspec.Struct):
    instance_id: str
    train_trial_index: int = 0
    predicted_text: Any = None
    mapped_output: Any = None  # the option that a letter stands for
    perturbation: Any = None


class Spec(msgspec.Struct):
    name: str
    adapter_spec: dict[str, Any] = {}
    scenario_spec: dict[str, Any] = {}
    groups: list[str] = []


class Identity(NamedTuple):
    model: str
    tasks: tuple[str, ...]  # outermost first
    cluster: str
    settings: LogSettings


def can_read(file: InputFile) -> bool:
    is_side_file = SIDE_FILE.fullmatch(file.name) and file.path.with_name("run_spec.json").is_file()
    return bool(is_side_file) or {"instance_id", "train_trial_index", "stats"} <= file.keys


def read(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    stats_files = [file for file in files if not SIDE_FILE.fullmatch(file.name)]
    scored_directories = {file.directory for file in stats_files}
    for file in {file.directory: file for file in files}.values():
        if file.directory not in scored_directories:
            model = get_model_name(file, _identify_run(_read_spec(file)).model)
            reason = f"{file.path.parent}: HELM's per_instance_stats.json is needed."
            diagnostics.append(create_skipped(file.path.parent, reason, models=(model,)))
    for file in stats_files:
        yield from _build_batches(file, options)


def _read_sibling(file: InputFile, name: str, schema: Any) -> Any:
    path = file.path.with_name(name)
    return jsonfile.read(InputFile(path), schema) if path.is_file() else None


def _read_spec(file: InputFile) -> Spec:
    return _read_sibling(file, "run_spec.json", Spec) or Spec(file.directory.name)


def _build_batches(file: InputFile, options: LoadOptions) -> Iterator[ScoreBatch]:
    spec = _read_spec(file)
    identity = _identify_run(spec)
    totals = _read_sibling(file, "stats.json", list[Stat]) or []
    reported = {t.key: t.mean for t in totals if not (t.name.perturbation or t.name.sub_split)}
    values, diagnostics = _collect_values(file)
    main_metric, main_split = _find_main_metric(spec, set(values))
    extract_side = cache(_create_side_extractor(file, spec, values, options))
    # Ids are positions in a scenario, so they pair only within the same one.
    scenario_name = str(spec.scenario_spec.get("class_name")).rpartition(".")[2]
    scenario = compute_digest([scenario_name, spec.scenario_spec.get("args")])
    siblings = [file.path.with_name(name) for name in ("run_spec.json", "stats.json")]
    paths = (*file.paths, *(path for path in siblings if path.is_file()))

    @cache  # most metrics have the same rows
    def encode_rows(rows: tuple[RowKey, ...]) -> tuple[Any, ...]:
        ids, trial_indices = zip(*rows, strict=True)
        content = hash_texts(f"{scenario} {id}" for id in ids) if spec.scenario_spec else None
        return content, dictionary_encode(ids), dictionary_encode(trial_indices)

    for (metric, split), scores in values.items():
        content, question_ids, trial_indices = encode_rows(tuple(scores))
        is_headline = (options.filters or split == main_split) and (
            options.metrics or metric == main_metric
        )
        is_score = not RUN_STATISTIC.fullmatch(metric)
        yield ScoreBatch(
            build_long_table(
                list(scores.values()),
                content,
                task=identity.tasks[-1],
                model=identity.model,
                cluster=identity.cluster,
                question=question_ids,
                sample=trial_indices,
            ),
            provenance=Provenance(
                tool="HELM", location=str(file), files=paths, settings=identity.settings
            ),
            metric=MetricSpec(
                name=metric,
                filter=split,
                is_headline=bool(is_headline),
                lower_is_better=False if metric in MAIN_METRICS else None,
            ),
            status=ScoreStatus(
                reported_mean=reported.get((metric, split)),
                missing_reason=f"{file} has no {metric} for some instances.",
                problem="" if is_score else f"{metric} describes the run, and is not a score.",
                diagnostics=diagnostics,
            ),
            groups=identity.tasks[:-1],
            side=extract_side(tuple(scores), split) if is_score else NO_SIDE_VALUES,
        )


def _create_side_extractor(
    file: InputFile, spec: Spec, values: Values, options: LoadOptions
) -> Callable[[tuple[RowKey, ...], str], SideValues]:
    """Return a function from some rows and their split to their side values."""
    questions: dict[str, Question] = {}
    predictions: dict[RowKey, Prediction] = {}
    if options.answers:
        for question in _read_sibling(file, "instances.json", list[Question]) or ():
            if not question.perturbation:
                questions[question.id] = question
        for prediction in _read_sibling(file, "display_predictions.json", list[Prediction]) or ():
            if not prediction.perturbation:
                predictions[prediction.instance_id, prediction.train_trial_index] = prediction
    # Where only a letter is asked for, reaching the token limit is no failure.
    max_tokens = spec.adapter_spec.get("max_tokens") or 0
    truncation_names = ["prompt_truncated"]
    if max_tokens > MAX_LETTER_TOKENS or not _is_multiple_choice(spec):
        truncation_names.append("finish_reason_length")

    def extract(rows: tuple[RowKey, ...], split: str) -> SideValues:
        def get_stat(name: str, row: RowKey) -> float | None:
            return values.get((name, split), {}).get(row)

        def get_prediction(row: RowKey) -> Prediction:
            return predictions.get(row) or Prediction(*row)

        stats = (values.get((name, split), {}) for name in truncation_names)
        truncated_rows = {row for stat in stats for row, value in stat.items() if value}
        return extract_side_values(
            rows,
            options,
            (TRUNCATED,),
            failures=lambda row: TRUNCATED if row in truncated_rows else NO_FAILURE,
            tokens=lambda row: add_counts(
                get_stat("num_prompt_tokens", row), get_stat("num_output_tokens", row)
            ),
            seconds=lambda row: get_stat("inference_runtime", row),
            texts=lambda row: questions[row[0]].input.get("text") if row[0] in questions else None,
            keys=lambda row: questions[row[0]].key or None if row[0] in questions else None,
            answers=lambda row: (
                get_prediction(row).mapped_output or get_prediction(row).predicted_text
            ),
            responses=lambda row: get_prediction(row).predicted_text,
        )

    return extract


def _collect_values(file: InputFile) -> tuple[Values, tuple[Diagnostic, ...]]:
    """Return each metric's scores by instance id and trial, and a note on what is left out."""
    values: Values = defaultdict(dict)
    has_perturbations = False
    for instance in jsonfile.read(file, list[Instance]):
        for stat in instance.stats:
            if instance.perturbation or stat.name.perturbation:
                has_perturbations = True
            else:
                values[stat.key][instance.instance_id, instance.train_trial_index] = stat.mean
    if not values:
        raise InputError(f"{file}: holds no scores for unperturbed questions.", "no_results")
    note = create_note("perturbations", "Perturbed copies of questions are left out.")
    return values, (note,) if has_perturbations else ()


def _find_main_metric(spec: Spec, keys: set[StatKey]) -> tuple[str | None, str]:
    split = "test" if any(name == "test" for _, name in keys) else "valid"
    for metric, groups in MAIN_METRICS.items():
        if (metric, split) in keys and not set(groups.split()).isdisjoint(spec.groups):
            return metric, split
    return "exact_match" if _is_multiple_choice(spec) else None, split


def _is_multiple_choice(spec: Spec) -> bool:
    return "multiple_choice" in f"{spec.adapter_spec.get('method')} {spec.name}"


def _identify_run(spec: Spec) -> Identity:
    """Parse a run's name, such as `mmlu:subject=law,method=x,model=y`."""
    scenario, _, argument_text = spec.name.partition(":")
    pairs = (pair.partition("=") for pair in argument_text.split(","))
    arguments = {key: value for key, _, value in pairs if value}
    model = spec.adapter_spec.get("model") or arguments.get("model") or spec.name
    if not (spec.scenario_spec or arguments):  # a bare directory name says nothing of the task
        return Identity(model, ("",), "", LogSettings())
    prompting, task_words, cluster_arguments = {}, [], {}
    for key, value in arguments.items():
        is_prompting = PROMPT_ARGUMENT.fullmatch(key) or key in spec.adapter_spec
        if key.startswith(("model", "groups")):
            continue
        if is_prompting and key not in spec.scenario_spec.get("args", ()):
            prompting[key] = value
        elif key in CLUSTER_ARGUMENTS:
            cluster_arguments[key] = value
        else:
            task_words.append(f"{key}={value}")
    cluster_words = [f"{key}={value}" for key, value in cluster_arguments.items()]
    levels = (task_words, task_words + cluster_words)
    tasks = dict.fromkeys(f"{scenario}:{','.join(words)}".rstrip(":") for words in levels)
    settings = LogSettings(
        checksums={"deployment": spec.adapter_spec.get("model_deployment")},
        task=prompting,
        protocol={"max_train_instances": spec.adapter_spec.get("max_train_instances")},
    )
    return Identity(model, tuple(tasks), ",".join(cluster_arguments.values()), settings)
