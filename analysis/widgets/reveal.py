"""A leaderboard on a sample of questions, which a button replaces with that on all of them."""

from analysis.figures.palette import assign_model_colors
from analysis.tables import wording
from analysis.tables.leaderboard import Leaderboard
from analysis.widgets.base import Widget, bundle_sources, encode_payload


class Reveal(Widget):
    """The reader selects a winner from one leaderboard before the other is displayed.

    Args:
        sample: The leaderboard on a sample of the questions.
        population: The leaderboard of the same models on all the questions.
    """

    _esm = bundle_sources("base.js", "reveal.js")
    _css = bundle_sources("base.css", "reveal.css")

    def __init__(self, sample: Leaderboard, population: Leaderboard) -> None:
        population_table = population.table.set_index("model")
        display_names = sample.source.get_display_names(sample.table["model"])
        colors = assign_model_colors(population.table["model"])
        models = []
        for row in sample.table.itertuples():
            population_row = population_table.loc[row.model]
            scores = {"sample": row.score, "population": float(population_row["score"])}
            labels = {
                key: wording.format_score(score, sample.bounds) for key, score in scores.items()
            }
            models.append(
                {
                    "name": display_names[row.model],
                    "color": colors[row.model],
                    "interval": [row.low, row.high],
                    "scores": scores,
                    "labels": labels,
                    "ranks": {"sample": row.rank, "population": int(population_row["rank"])},
                }
            )
        payload = {
            "models": models,
            "sampleSize": sample.questions,
            "populationSize": population.questions,
        }
        super().__init__(packed=encode_payload(payload))
