"""One gap under several graders, and its corrected interval as the reader adds labels."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.tables import wording
from analysis.widgets.base import Widget, bundle_sources, encode_payload


class GraderSwitch(Widget):
    """The reader selects a grader, and then corrects it with labels, one step at a time.

    Args:
        gaps: One row for each grader, indexed by its key, with `questions, score_a, score_b, gap,
            low, high, different`. The last row is the reference that the labels come from.
        corrections: The same columns with `grader, draw, labels`, in order of `labels`.
        grader_names: The display name for each key.
        model_names: Those of a and b.
    """

    _esm = bundle_sources("base.js", "grader.js")
    _css = bundle_sources("base.css", "grader.css")

    def __init__(
        self,
        gaps: pd.DataFrame,
        corrections: pd.DataFrame,
        grader_names: Mapping[str, str],
        model_names: tuple[str, str],
    ) -> None:
        def build_step(row: Any, subject: str) -> dict[str, Any]:
            return {
                "interval": [round(value, 4) for value in (row.low, row.gap, row.high)],
                "isSignificant": bool(row.different),
                "text": f"{subject}: {_describe_gap(row, model_names)}",
            }

        def build_draw(rows: pd.DataFrame) -> list[dict[str, Any]]:
            return [
                build_step(row, f"With {row.labels} labelled questions") | {"labels": row.labels}
                for row in rows.itertuples()
            ]

        graders = []
        for row in gaps.itertuples():
            name = grader_names[row.Index]
            draws = corrections[corrections["grader"] == row.Index].groupby("draw")
            step = build_step(row, f"{name}, on {row.questions} questions")
            graders.append(step | {"name": name, "draws": [build_draw(rows) for _, rows in draws]})
        super().__init__(packed=encode_payload({"graders": graders, "models": model_names}))


def _describe_gap(row: Any, model_names: tuple[str, str]) -> str:
    a, b = model_names
    if not row.different:
        behind, ahead = wording.format_points(row.low), wording.format_points(row.high)
        return f"no significant difference. {a} could be from {behind} behind to {ahead} ahead."
    scores = sorted([row.score_a, row.score_b], reverse=True)
    return (
        f"{a if row.gap > 0 else b} is significantly better, by {wording.format_points(row.gap)} "
        f"({' to '.join(map(wording.format_score, scores))})."
    )
