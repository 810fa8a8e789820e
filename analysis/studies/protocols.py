"""The same models under the `letter` and the `text` protocol."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.data.results import Results
from analysis.errors import InputError
from analysis.files.scores import get_score_paths
from analysis.tables.verbs import compare, rank

LETTERS = list("ABCD")


def join_score_tables(tables: Mapping[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """Outer-join tables of scores on `model`, with models in order of first appearance.

    Args:
        tables: Tables by name. Each one's `score` becomes the column NAME.
        columns: The other columns to keep. Each becomes NAME_COLUMN.
    """
    renamed_tables = []
    for name, table in tables.items():
        new_names = {"score": name} | {column: f"{name}_{column}" for column in columns}
        renamed_tables.append(table.set_index("model")[list(new_names)].rename(columns=new_names))
    return pd.concat(renamed_tables, axis="columns", sort=False).reset_index()


def compare_protocols(letter: Results, text: Results) -> pd.DataFrame:
    """Compare each model with itself under the two protocols.

    Args:
        letter: The scores under the letter protocol.
        text: The scores on the same questions under the text protocol.

    Returns:
        A row for each model that has both, best `letter` first: its two scores with their
        intervals and ranks, and the paired `gap` of text over letter with `low`, `high` and `p`.
    """
    if set(letter.questions) != set(text.questions):
        raise InputError("The two protocols were scored on different questions.")
    models = [model for model in letter.models if model in text.models]
    text_question_indices = pd.Index(text.questions).get_indexer(letter.questions)
    letter = Results(letter.select(models).scores, models)
    text = Results(text.select(models).scores[:, text_question_indices], models)

    def compare_model(model: str) -> dict[str, float]:
        index = models.index(model)
        pair = Results([text.scores[index], letter.scores[index]], ["text", "letter"])
        comparison = compare(pair, "text", "letter")
        return {name: getattr(comparison, name) for name in ("gap", "low", "high", "p")}

    tables = {"letter": rank(letter).table, "text": rank(text).table}
    table = join_score_tables(tables, ["low", "high", "rank"])
    return table.join(pd.DataFrame(map(compare_model, table["model"])))


def compute_letter_distributions(
    directory: Path, models: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return how often each letter is the model's answer, and each letter's mean probability.

    Args:
        directory: Score files under the letter protocol.
        models: The models to read. Each is one row of both tables.
    """
    frequency_rows = []
    probability_rows = []
    for model in models:
        scores_path, _ = get_score_paths(directory, model)
        rows = pd.read_csv(scores_path)
        frequencies = {letter: (rows["answer"] == letter).mean() for letter in LETTERS}
        probabilities = {letter: np.exp(rows[f"logp_{letter}"]).mean() for letter in LETTERS}
        frequency_rows.append({"model": model, **frequencies})
        probability_rows.append({"model": model, **probabilities})
    return pd.DataFrame(frequency_rows), pd.DataFrame(probability_rows)
