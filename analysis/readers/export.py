"""The rows that were read as one long CSV table, which `formats/exported.py` reads back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis.data.results import Results
from analysis.readers.batch import ScoreBatch
from analysis.readers.formats.exported import (
    COLUMNS,
    FAILURE_NAMES,
    LABEL_COLUMNS,
    NUMBER_COLUMNS,
    SIDE_COLUMNS,
    escape_label,
    format_hash,
)
from analysis.readers.indexing import ScoreIndex, index_rows
from analysis.readers.missing import count_absent_rows
from analysis.readers.options import LoadOptions, get_task_value

if TYPE_CHECKING:
    import pandas as pd

FILLED = "yes"


def format_csv(
    benchmarks: Mapping[str, list[ScoreBatch]], results: Mapping[str, Results], options: LoadOptions
) -> str:
    """Return every row, with `missing`, units and directions applied. It holds no question text."""
    import pandas as pd

    frames = []
    for task, batches in benchmarks.items():
        frame = _build_frame(batches, options)
        frame = _resolve_missing(frame, index_rows(batches), results[task], options)
        has_bounds = get_task_value("bounds", options.bounds, task, list(benchmarks))
        is_stated = has_bounds or batches[0].metric.bounds
        bounds = "{!r},{!r}".format(*results[task].support) if is_stated else ""
        frames.append(frame.assign(benchmark=task, bounds=bounds))
    table = pd.concat(frames)
    table = table[[column for column in (*COLUMNS, *SIDE_COLUMNS) if column in table]]
    for column in table.columns.difference(NUMBER_COLUMNS):
        labels = table[column].astype("category")
        table[column] = labels.cat.rename_categories(escape_label)
    return table.to_csv(index=False, lineterminator="\n")


def _build_frame(batches: list[ScoreBatch], options: LoadOptions) -> pd.DataFrame:
    import pandas as pd

    frames = []
    for batch in batches:
        frame = batch.rows.select([*LABEL_COLUMNS, "task", "score", "content"]).to_pandas()
        directions = {True: "lower", False: "higher", None: ""}
        aggregation = [
            batch.metric.pass_at_k,
            batch.metric.average,
            "stopped" if batch.status.is_stopped else "",
        ]
        frames.append(
            frame.astype(dict.fromkeys([*LABEL_COLUMNS, "task"], str)).assign(
                metric=batch.metric.name,
                filter=batch.metric.filter,
                direction=directions[batch.metric.lower_is_better],
                aggregation=" ".join(filter(None, aggregation)),
                tool=batch.provenance.tool,
                question_hash=list(map(format_hash, frame["content"])),
                **_build_side_columns(batch, options),
            )
        )
    return pd.concat(frames, ignore_index=True)


def _build_side_columns(batch: ScoreBatch, options: LoadOptions) -> dict[str, Any]:
    """Return those of `SIDE_COLUMNS` that `batch` has."""
    side = batch.side.resolve()
    names = np.array(FAILURE_NAMES)
    columns: dict[str, Any] = {}
    if "failures" in side.arrays:
        columns["failure"] = names[side.arrays["failures"]]
        columns["recorded_failures"] = " ".join(names[sorted(side.recorded_failures)])
    if "key_hashes" in side.arrays:
        columns["key_hash"] = list(map(format_hash, side.arrays["key_hashes"]))
    if "filled_mask" in side.arrays:
        columns["filled"] = np.where(side.arrays["filled_mask"], FILLED, "")
    if "costs" in side.arrays:
        columns["cost"] = side.arrays["costs"]
        columns["cost_name"] = options.cost
    return columns


def _resolve_missing(
    frame: pd.DataFrame, index: ScoreIndex, results: Results, options: LoadOptions
) -> pd.DataFrame:
    """Drop the questions that `results` lacks; and with `missing="wrong"`, write each gap as 0."""
    import pandas as pd

    run_indices, question_indices = np.divmod(index.cells, len(index.questions))
    retained = set(results.questions)
    retained_mask = np.array([question in retained for question in index.questions])
    if options.missing != "wrong" or not retained_mask.all():
        return frame[retained_mask[question_indices]]
    absent_counts = count_absent_rows(index)
    absent_cells = np.repeat(np.arange(absent_counts.size), absent_counts.ravel())
    absent_runs, absent_questions = np.divmod(absent_cells, len(index.questions))
    first_row_of_question = np.unique(question_indices, return_index=True)[1]
    first_row_of_run = np.unique(run_indices, return_index=True)[1]
    run_rows = frame.iloc[first_row_of_run[absent_runs]]
    run_columns = frame.columns.intersection(["model", "run", "recorded_failures", "cost_name"])
    question_rows = frame.iloc[first_row_of_question[absent_questions]]
    absent = question_rows.drop(columns=["failure", "cost"], errors="ignore").assign(
        **{column: run_rows[column].to_numpy() for column in run_columns},
        sample=[f"absent {number}" for number in range(1, len(absent_cells) + 1)],
        score=np.nan,
    )
    frame = pd.concat([frame, absent], ignore_index=True)
    if (empty_mask := frame["score"].isna()).any():
        frame.loc[empty_mask, ["score", "filled"]] = 0, FILLED
    return frame
