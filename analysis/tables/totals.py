"""What published totals can show, without the answers behind them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.errors import InputError
from analysis.stats import totals
from analysis.tables import validation
from analysis.tables.base import AnalysisResult, build_frame_from_records, flatten_record

if TYPE_CHECKING:
    import pandas as pd

MAX_QUESTION_COUNT = 10**8
NUMBER = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d\d?)?) ?(%?)", re.ASCII)
COUNT = re.compile(r"(\d+) ?/ ?(\d+)", re.ASCII)
GROUP_SEPARATOR = re.compile(r"(?<=\d)[,.'’ ](?=\d{3}\b)")
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
MAX_SCORE_LENGTH = 30


def normalize_score_text(score: object) -> str:
    """Return a score's text, with single spaces."""
    return f"{score:.12g}" if isinstance(score, float) else " ".join(str(score).split())


def parse_bare_number(text: str) -> Decimal | None:
    """Return the value of a score that has neither a % sign nor a denominator."""
    match = NUMBER.fullmatch(text)
    return Decimal(match[1].replace(",", ".")) if match and not match[2] else None


class Total(NamedTuple):
    """A score as a fraction, and the range that rounds to it. `checker.js` reads scores alike."""

    value: Decimal
    rounding: Decimal
    text: str
    questions: int | None = None

    @classmethod
    def parse(cls, text: str, percent: bool) -> Total:
        """Read `71.8%`, `0.718` or `1436/2000`. With `percent`, a bare number is a percentage."""
        count = COUNT.fullmatch(GROUP_SEPARATOR.sub("", text))
        number = NUMBER.fullmatch(text)
        if len(text) > MAX_SCORE_LENGTH or not (count or number):
            message = f"{text[:80]!r} is not a score. Write one like 71.8%, 0.718 or 1436/2000."
            raise InputError(message, "invalid_score")
        if count:
            correct_count, question_count = int(count[1]), int(count[2])
            value = Decimal(correct_count) / max(question_count, 1)
            total = cls(value, Decimal(0), text, question_count)
        elif number:
            if MAYBE_THOUSANDS.fullmatch(text):
                message = f"{text} could hold a decimal comma or a thousands mark."
                raise InputError(
                    f"{message} If it is a percentage, add its % sign.", "invalid_score"
                )
            digits = Decimal(number[1].replace(",", "."))
            scale = 100 if number[2] or percent else 1
            rounding = Decimal(5).scaleb(int(digits.as_tuple().exponent) - 1) / scale
            label = f"{text}%" if percent and not number[2] else text
            total = cls(digits / scale, rounding, label)
        if total.value > 1:
            message = f"{text} is above 100%. Write 71.8% for a percentage, 1436/2000 for a count."
            raise InputError(message, "score_out_of_range")
        return total

    def find_counts(self, question_count: int) -> range:
        """Return the numbers of right answers that give this score."""
        half_width = self.rounding + Decimal("1e-12")
        lowest = ceil((self.value - half_width) * question_count)
        highest = floor((self.value + half_width) * question_count)
        return range(max(0, lowest), min(question_count, highest) + 1)


@dataclass(frozen=True)
class Gap(AnalysisResult):
    """The result of `gap`. It assumes one right or wrong answer from each model to each question.

    Attributes:
        p_low: With `p_high`, the least and greatest p-value that any overlap of the answers gives.
        p_independent: The p-value if the models had answered different questions.
        shown: True or False whatever the overlap; None if it depends on that.
        most_disagreements: The gap is significant if at most this many answers differ.
        impossible: The scores that this many questions cannot give.
        rounding_matters: Whether other counts that round to these scores would change `shown`.
        lower_is_better: The direction. `gap` is `score_a - score_b` in either.
    """

    a: str
    b: str
    questions: int
    score_a: float
    score_b: float
    right_a: int
    right_b: int
    gap: float
    p_low: float
    p_high: float
    p_independent: float
    shown: bool | None
    most_disagreements: int | None
    impossible: tuple[str, ...]
    rounding_matters: bool
    level: float
    lower_is_better: bool = False

    @classmethod
    def from_totals(
        cls, a: Total, b: Total, questions: int, level: float, lower_is_better: bool = False
    ) -> Gap:
        question_count = validation.validate_count("questions", questions, 1, MAX_QUESTION_COUNT)
        level = validation.validate_level(level)
        if {a.questions, b.questions} - {None, question_count}:
            raise InputError(
                f"{a.text} and {b.text} must both be out of {question_count:,} questions."
            )
        right_a, right_b = round(a.value * question_count), round(b.value * question_count)
        counts = right_a, right_b, question_count
        p_low, p_high = totals.compute_pvalue_range(*counts)
        outcome = totals.classify_totals(*counts, level)
        counts_a, counts_b = a.find_counts(question_count), b.find_counts(question_count)
        impossible = [total.text for total, valid in ((a, counts_a), (b, counts_b)) if not valid]
        extreme_outcomes = totals.classify_extreme_totals(
            counts_a or [right_a], counts_b or [right_b], question_count, level
        )
        return cls(
            a=a.text,
            b=b.text,
            questions=question_count,
            score_a=float(a.value),
            score_b=float(b.value),
            right_a=right_a,
            right_b=right_b,
            gap=float(a.value - b.value),
            p_low=p_low,
            p_high=p_high,
            p_independent=totals.compute_independent_pvalue(*counts),
            shown=outcome,
            most_disagreements=totals.find_max_discordant_count(*counts, level),
            impossible=tuple(dict.fromkeys(impossible)),
            rounding_matters=extreme_outcomes != {outcome},
            level=level,
            lower_is_better=lower_is_better,
        )

    @property
    def advantage(self) -> float:
        """`gap`, with the sign that is positive if `a` is better."""
        return -self.gap if self.lower_is_better else self.gap

    def to_frame(self) -> pd.DataFrame:
        return flatten_record(self.to_dict())


@dataclass(frozen=True)
class CardGaps(AnalysisResult):
    """The result of `gap` on a table: a `Gap` for each benchmark, each taken alone.

    Attributes:
        left_out: The benchmarks on which either model has no score.
        other_scale: Those whose scores are not proportions of the questions, such as a perplexity.
    """

    a: str
    b: str
    tasks: tuple[tuple[str, Gap], ...]
    left_out: tuple[str, ...]
    other_scale: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        return build_frame_from_records(self.to_dict()["tasks"]).drop(
            columns=["impossible", "summary", "verdict", "adjustments"]
        )

    @property
    def exclusions(self) -> list[tuple[str, str]]:
        """Each benchmark that was not tested, with the reason."""
        missing = [(task, "missing score") for task in self.left_out]
        return missing + [(task, "not a proportion") for task in self.other_scale]

    def to_dict(self) -> dict[str, Any]:
        tasks = [{"task": task} | gap.to_dict() for task, gap in self.tasks]
        return super().to_dict() | {"tasks": tasks}

    def to_frame(self) -> pd.DataFrame:
        """Return `table`, with a row for each benchmark that was not tested, and its reason."""
        import pandas as pd

        table = self.table.assign(left_out="")
        # Nullable types, so that counts stay integers beside the empty cells.
        table = table.astype(dict.fromkeys(table.select_dtypes("integer"), "Int64"))
        exclusions = pd.DataFrame(self.exclusions, columns=["task", "left_out"])
        return pd.concat([table, exclusions], ignore_index=True) if self.exclusions else table
