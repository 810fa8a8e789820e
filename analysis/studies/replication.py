"""The eight-model study's quoted figures, beside ours for the same models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from analysis.files.checksums import compute_checksums
from analysis.publishing.dataset import BookDataset, list_score_files, load_roster
from analysis.studies.protocols import join_score_tables
from analysis.studies.quoted import add_wilson_intervals
from analysis.tables import wording
from analysis.tables.verbs import compare, rank

QUESTION_COUNT = 2000  # quoted
DRAW_COUNT = 2000  # quoted
ROSTER = "t4"  # lists the same eight models
CURVE_LABELS = {"first": "#1 stays #1", "top3_order": "Top three keep their order"}


@dataclass(frozen=True)
class QuotedStudy:
    """The tables of `data/quoted`.

    Attributes:
        scores: `place, model, score`; a score that the summary lacks is missing.
        curve: `size`, and the columns of `CURVE_LABELS`.
        pvalues: `p`, and the places of the pair that it is inferred to belong to.
        inputs: The SHA-256 of each table's file, by the file's stem and then its path.
    """

    scores: pd.DataFrame
    curve: pd.DataFrame
    pvalues: pd.DataFrame
    inputs: dict[str, dict[str, str]]

    @classmethod
    def read(cls, root: Path) -> Self:
        """Read the tables of the book at `root`."""
        paths = [root / f"data/quoted/{name}.csv" for name in ("scores", "redraws", "p_values")]
        scores, curve, pvalues = map(pd.read_csv, paths)
        inputs = {path.stem: compute_checksums([path], root) for path in paths}
        return cls(scores, curve, pvalues, inputs)

    def is_replicated_by(self, study: BookDataset) -> bool:
        """Return whether every model of `study` is one of the eight."""
        return set(study.results.models) <= set(self.scores["model"])

    def find_replication(self, study: BookDataset) -> BookDataset | None:
        """Return `study` if it has these models, or else the scores of `ROSTER` if they do."""
        if not self.is_replicated_by(study) and len(list_score_files(ROSTER)) > 1:
            study = load_roster(ROSTER)
        return study if self.is_replicated_by(study) else None

    def join_scores(self, study: BookDataset) -> pd.DataFrame:
        """Return each model's `measured` and `quoted` score, with their intervals."""
        quoted_table = add_wilson_intervals(self.scores, QUESTION_COUNT)
        tables = {"measured": rank(study.results).table, "quoted": quoted_table}
        return join_score_tables(tables, ["low", "high"])

    def join_curves(self, curve: pd.DataFrame) -> pd.DataFrame:
        """Return `curve`, a `Redraws.curve`, with the quoted columns as `quoted_*`."""
        quoted_curve = self.curve.set_index("size").add_prefix("quoted_")
        return curve.merge(quoted_curve, how="outer", on="size")

    def tabulate_pairs(self, study: BookDataset) -> pd.DataFrame:
        """Return the top two and each pair with a quoted p-value, as quoted and as in `study`."""
        scores = self.scores.set_index("place")
        rows = []
        for pvalue, *places in [(None, 1, 2), *self.pvalues.itertuples(index=False)]:
            a, b = scores["model"][places]
            if not {a, b} <= set(study.results.models):
                continue
            comparison = compare(study.results, a, b)
            quoted_gap = scores["score"][places[0]] - scores["score"][places[1]]
            rows.append(
                {
                    "Pair": f"{study.display_names[a]} minus {study.display_names[b]}",
                    "Quoted gap": wording.format_gap(quoted_gap),
                    "Our gap": wording.format_gap(comparison.gap),
                    "Quoted p": "not given" if pvalue is None else f"{pvalue:.2f}",
                    "Our p": wording.format_pvalue(comparison.p),
                }
            )
        return pd.DataFrame(rows)
