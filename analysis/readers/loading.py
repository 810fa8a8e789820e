"""`load`: from sources and options to `Results` or a `Suite`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.data.policy import PolicySource
    from analysis.data.results import Results
    from analysis.data.suite import Suite

Strings = Iterable[str] | str | None
PerBenchmark = Mapping[str, str] | Strings


def load(
    *sources: Any,
    metric: PerBenchmark = None,
    filter: PerBenchmark = None,
    task: Strings = None,
    models: Strings = None,
    missing: str | None = None,
    columns: Mapping[str, str] | Strings = None,
    where: Mapping[str, Any] | Strings = None,
    exclude: Strings = None,
    accept: Strings = None,
    trust_ids: bool = False,
    join_runs: bool = False,
    runs_as_samples: bool = False,
    percent: bool = False,
    unit: PerBenchmark = None,
    lower_is_better: bool = False,
    higher_is_better: bool = False,
    direction: PerBenchmark = None,
    bounds: tuple[float, float] | Mapping[str, tuple[float, float]] | Strings = None,
    full_marks: Mapping[str, float] | Strings = None,
    rename: Mapping[str, str] | Strings = None,
    weights: Mapping[str, float] | Strings = None,
    rescale: bool = False,
    policy: PolicySource | None = None,
    cost: str | None = None,
    labels: str | PathLike[str] | None = None,
    log_probabilities: bool = False,
    answers: bool = False,
    text: bool = False,
) -> Results | Suite:
    """Read files, directories, path patterns, DataFrames, dicts, an array or a public leaderboard.

    One benchmark gives `Results`, and several give a `Suite`. What was skipped or assumed is in
    `.source.diagnostics`.

    Args:
        metric: The tool's own name for it, such as `acc_norm` or `exact_match,strict-match`.
            `pass@4` and `pass^4` are computed from samples. A mapping, or `TASK=NAME` in a list,
            sets it for one benchmark.
        filter: lm-eval's filter, HELM's split or Inspect's epoch reducer; likewise.
        task: One benchmark, or a list of them. `a,b` and `mmlu_*` pool several tasks into one.
        models: The models to keep, by any unambiguous short form. For an array, its rows' names.
        missing: If models lack questions: `shared` keeps those that all have, `wrong` scores 0.
        columns: A table's column for each role, as a mapping or as `model=llm,score=grade`.
        where: The rows to keep, as a mapping or as `COLUMN=VALUE` and `COLUMN!=VALUE`.
        exclude: Files or directories to leave out, as paths or glob patterns.
        accept: The codes of diagnostics that you have checked, where their advice offers this.
        trust_ids: Take the ids as they are, even where their content differs between logs.
        join_runs: Take all of a model's logs or files as its runs, whatever differs between them.
        runs_as_samples: The runs are independent retries of each question, and share nothing.
        percent: The scores are percentages: divide them by 100.
        unit: For one benchmark: `TASK=percent`, or `TASK=raw` to keep the numbers as they are.
        lower_is_better: Or `higher_is_better`: the direction, where the log does not state it.
        direction: For one benchmark: `TASK=lower` or `TASK=higher`, or a mapping.
        bounds: The lowest and highest possible score, as a pair or as `1,10`; or `TASK=1,10`.
        full_marks: For models that were scored on different scales, the top of each one's scale, as
            a mapping or as `new=100,old=10`. Their scores are divided by it.
        rename: New names for models, as a mapping or as a list of `OLD=NEW`.
        weights: Of a suite's benchmarks, as a mapping or as `gsm=2,mmlu=1`.
        rescale: Average a suite's benchmarks though their scales differ, each from 0 to 1.
        policy: A gate's TOML policy. It selects metrics and directions, and the gate follows it.
        cost: Also read each answer's cost into `.side`: `dollars`, `tokens`, `seconds` or a column.
        labels: People's labels, as a column or a file, by which the verbs correct the scores.
        log_probabilities: Also read the log-probability of each option of a multiple choice.
        answers: Also read each question's key, and each model's answer.
        text: Also read those, the wording, the responses and the reasons, for `Comparison.flips`.

    Raises:
        InputError: For anything that could be misread, with the location, the cause and advice.
    """
    keywords = {name: value for name, value in locals().items() if name != "sources"}
    # Imported here, so that `whichmodel --help` does not wait for NumPy.
    from analysis.readers.options import parse_options
    from analysis.readers.pipeline import load_results

    return load_results(sources, parse_options(**keywords))
