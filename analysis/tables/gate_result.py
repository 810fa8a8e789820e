"""The result of a gate, with its outcome on each benchmark."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.stats.noninferiority import Outcome
from analysis.tables import wording
from analysis.tables.base import AnalysisResult, convert_to_json
from analysis.tables.context import AnalysisContext
from analysis.tables.retries import RetryReading

AVERAGE_NAME = "the average"
OUTCOME_NAMES = {
    Outcome.SIGNIFICANT: "regression",
    Outcome.INCONCLUSIVE: "inconclusive",
    Outcome.RULED_OUT: "ruled_out",
}


@dataclass(frozen=True)
class GateCheck:
    """The gate's result on one benchmark, or on the average of the blocking ones.

    Attributes:
        outcome: "regression", "inconclusive" or "ruled_out". For a blocking benchmark, a regression
            is significant after the adjustment for all of them.
        advantage: How much better the candidate scored, whichever direction is better.
        low: With `high`, the interval for that advantage, with no adjustment.
        uses_baseline_variance: Whether the guard for a collapsed run gave that interval.
        detectable_regression: The smallest true regression that the gate would detect. Only for an
            inconclusive benchmark of a gate that passed.
        minimum_margin: The smallest margin at which a copy of the baseline would pass, if the
            margin is less. Only if proof was required and is inconclusive.
        passing_margin: The smallest margin at which these results pass. Only in the same case.
    """

    task: str
    is_average: bool
    blocking: bool
    margin: float
    outcome: str
    advantage: float
    low: float
    high: float
    uses_baseline_variance: bool
    context: AnalysisContext = field(repr=False, compare=False)
    detectable_regression: float | None = None
    minimum_margin: float | None = None
    passing_margin: float | None = None

    @property
    def bounds(self) -> wording.Bounds:
        return self.context.results.bounds

    @property
    def score_range(self) -> float:
        return self.bounds[1] - self.bounds[0]

    @property
    def relative_advantage(self) -> float:
        return self.advantage / self.score_range


@dataclass(frozen=True, repr=False)
class Gate(AnalysisResult):
    """Whether a candidate is worse than a baseline by more than a margin.

    It is true if it passed, so `assert comparison.gate()` fails when the gate does.

    Attributes:
        failed: Such a regression is significant; or, if proof was required, it is not ruled out.
        conclusive: It is either significant or ruled out. If not, there was too little data.
        margin: The margin of each benchmark for which no policy sets one.
        worse: In a suite, the benchmarks on which it is significant after adjustment, worst first.
        undecided: In a suite, the other benchmarks on which it is not ruled out.
        nonblocking: The benchmarks with such a regression that the policy keeps from failing it.
        checks: The result on each benchmark and on their average: regressions first, worst first.
        minimum_margin: If `require_no_worse` would fail even a copy of the baseline at this size,
            the smallest `margin` at which that copy would pass.
        passing_margin: If only `require_no_worse` failed the gate, the smallest `margin` at which
            these results pass. Both are None if one `margin` cannot set every benchmark's.
        retries: Set if the runs look like retries, and as samples would reverse `failed`.
    """

    failed: bool
    conclusive: bool
    margin: float
    worse: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()
    nonblocking: tuple[str, ...] = ()
    checks: tuple[GateCheck, ...] = ()
    minimum_margin: float | None = None
    passing_margin: float | None = None
    retries: RetryReading | None = None
    comparison: AnalysisResult = field(kw_only=True, repr=False, compare=False)
    findings: object = field(kw_only=True, repr=False, compare=False)  # selects the sentences

    def __bool__(self) -> bool:
        return not self.failed

    def __repr__(self) -> str:
        return f"<Gate: {self.message}>"

    @property
    def message(self) -> str:
        """The outcome in words: the three lines of `summary`."""
        return self.verdict

    def to_dict(self) -> dict[str, Any]:
        return convert_to_json(self) | {"message": self.message, "summary": self.summary}


@dataclass(frozen=True)
class GateOptions:
    """The arguments of `compare` and of `gate` that decide a gate."""

    margin: float
    level: float
    power: float
    require_no_worse: bool


@dataclass(frozen=True)
class ScoreFindings:
    """What the summary of a gate on scores states. `checks` are in the order of `Gate.checks`."""

    checks: Sequence[GateCheck]
    options: GateOptions
    is_single: bool

    @property
    def benchmarks(self) -> dict[str, GateCheck]:
        """The checks of the blocking benchmarks, by name."""
        return {c.task: c for c in self.checks if c.blocking and not c.is_average}

    @property
    def is_all_blocking(self) -> bool:
        return all(check.blocking for check in self.checks)

    def select(self, outcome: str, blocking: bool = True) -> list[GateCheck]:
        return [c for c in self.checks if (c.outcome, c.blocking) == (outcome, blocking)]
