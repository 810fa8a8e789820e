"""The upset explorer with its static fallback, as several chapters display it."""

import numpy as np
import pandas as pd

from analysis.figures.upsets import plot_score_distributions
from analysis.publishing.figure import Figure
from analysis.stats.rank_reversal import compute_score_distribution
from analysis.tables.upsets import upset
from analysis.widgets.explorer import UpsetExplorer


def show_explorer(name: str) -> None:
    """Display the upset explorer as the figure `name`."""
    explorer = UpsetExplorer()
    question_count = explorer.questions
    weak_accuracy = explorer.accuracy
    strong_accuracy = round(weak_accuracy + explorer.gap, 6)
    verdict = " ".join(upset(question_count, weak_accuracy, strong_accuracy).summary[:2])
    with Figure(name) as figure:
        pmfs = pd.DataFrame(
            {
                "score": np.arange(question_count + 1) / question_count,
                "weak": compute_score_distribution(question_count, weak_accuracy),
                "strong": compute_score_distribution(question_count, strong_accuracy),
            }
        )
    figure.show(
        plot_score_distributions,
        pmfs[pmfs["weak"] + pmfs["strong"] > 1e-5],
        weak_accuracy=weak_accuracy,
        strong_accuracy=strong_accuracy,
        widget=explorer,
        title="The upset explorer",
        caption=f"How likely each score is. {verdict} Turn scripts on to change the settings.",
        alt=f"Two overlapping bell curves of possible scores. {verdict}",
    )
