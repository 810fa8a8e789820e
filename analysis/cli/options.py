"""The options that commands share, and the loader behind those that say how to read results."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from analysis.cli.advice import print_diagnostics
from analysis.readers import PUBLIC_NAMES, load
from analysis.readers.options import COLUMN_ROLES

if TYPE_CHECKING:
    from analysis.data.results import Results
    from analysis.data.suite import Suite

Command = Callable[..., None]


def option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


Sources = Annotated[
    list[str],
    Argument(
        metavar="RESULTS",
        help=f"Paths, path patterns, - for stdin, or a leaderboard: {', '.join(PUBLIC_NAMES)}.",
    ),
]
Cluster = Annotated[
    bool, Option("--cluster", help="Treat the clusters, such as subjects, as a random sample.")
]
Average = Annotated[
    str | None, option("OVER", "questions, or subjects equally.  [default: as the tool reports]")
]
Level = Annotated[float, option("P", "Confidence level; a gap is significant if p < 1 - level.")]
Power = Annotated[float, option("P", "The target probability of detecting a true gap.")]
Cost = Annotated[
    str | None, option("NAME", "Add the cost of each answer: dollars, tokens, seconds or a column.")
]
Labels = Annotated[
    str | None, option("NAME", "People's labels: a column or a file, blank where nobody looked.")
]


@dataclass(frozen=True)
class Reading:
    """How to read results: the arguments of `load`."""

    metric: Annotated[
        list[str] | None,
        option("NAME", "The tool's own name, a column, or pass@4; or TASK=NAME."),
    ] = None
    filter: Annotated[
        list[str] | None, option("NAME", "lm-eval's filter, HELM's split or Inspect's reducer.")
    ] = None
    task: Annotated[
        list[str] | None, option("NAME", "A benchmark. As a,b or 'mmlu_*', it pools several tasks.")
    ] = None
    models: Annotated[list[str] | None, option("A,B", "Keep only these models.")] = None
    missing: Annotated[
        str | None,
        option("HOW", "If models lack questions: shared keeps those all have; wrong scores 0."),
    ] = None
    columns: Annotated[
        list[str] | None,
        option("ROLE=NAME,...", f"A table's columns. Roles: {', '.join(COLUMN_ROLES)}."),
    ] = None
    where: Annotated[
        list[str] | None, option("COLUMN=VALUE", "Keep only the matching rows; != excludes them.")
    ] = None
    exclude: Annotated[
        list[str] | None, option("PATH", "Leave out a file or directory, or those that match.")
    ] = None
    accept: Annotated[
        list[str] | None, option("CODE", "Accept a diagnostic whose advice offers this.")
    ] = None
    trust_ids: Annotated[
        bool, Option("--trust-ids", help="Pair questions by id even where their text differs.")
    ] = False
    join_runs: Annotated[
        bool, Option("--join-runs", help="Take all of a model's logs or files as its runs.")
    ] = False
    runs_as_samples: Annotated[
        bool, Option("--runs-as-samples", help="The runs are independent retries of each question.")
    ] = False
    percent: Annotated[bool, Option("--percent", help="The scores are percentages.")] = False
    unit: Annotated[
        list[str] | None, option("TASK=percent", "One benchmark's unit: percent or raw.")
    ] = None
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="As for a loss, where the log does not say so.")
    ] = False
    higher_is_better: Annotated[
        bool, Option("--higher-is-better", help="Whatever the metric's name suggests.")
    ] = False
    direction: Annotated[
        list[str] | None, option("TASK=lower", "One benchmark's direction: lower or higher.")
    ] = None
    bounds: Annotated[
        list[str] | None, option("LOW,HIGH", "The scale of the scores, such as 1,10; or TASK=1,10.")
    ] = None
    full_marks: Annotated[
        list[str] | None, option("MODEL=N,...", "Divide a model's scores by the top of its scale.")
    ] = None
    rename: Annotated[list[str] | None, option("OLD=NEW", "Give a model another name.")] = None
    weights: Annotated[
        list[str] | None, option("TASK=W,...", "Of benchmarks in a suite's average.  [default: 1]")
    ] = None
    rescale: Annotated[
        bool, Option("--rescale", help="Average benchmarks on different scales, each from 0 to 1.")
    ] = False

    @property
    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"models": ",".join(self.models or ()) or None}

    def load(
        self, sources: Sequence[str], only: Sequence[str] | None = None, **keywords: Any
    ) -> "Results | Suite":
        """Read the results, and print their diagnostics. `keywords` are passed to `load`."""
        results = self.load_quietly(sources, only, **keywords)
        print_diagnostics(results.source.diagnostics)
        return results

    def load_quietly(
        self, sources: Sequence[str], only: Sequence[str] | None, **keywords: Any
    ) -> "Results | Suite":
        """Read the results. `only` stands in for `--models` if that is not given."""
        keywords |= self.keywords
        keywords["models"] = keywords["models"] or only
        return load(*sources, **keywords)


def create_group_decorator(name: str, group: type) -> Callable[[Command], Command]:
    """A decorator that shows Typer a dataclass's fields in place of the parameter `name`."""
    group_parameters = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        command_parameters = inspect.signature(command, eval_str=True).parameters
        parameters = [
            p for p in (*command_parameters.values(), *group_parameters.values()) if p.name != name
        ]

        @wraps(command)
        def run(**values: Any) -> None:
            options = group(**{field: values.pop(field) for field in group_parameters})
            command(**values, **{name: options})

        keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
        run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


with_reading = create_group_decorator("reading", Reading)
