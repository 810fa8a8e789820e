"""Which column identifies the questions, and what to advise if none is named as one."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from analysis.data.names import format_name_list
from analysis.errors import Advice, InputError
from analysis.files.input_file import UnsupportedInputError
from analysis.files.raw_table import RawTable
from analysis.readers.tabular import column_aliases as aliases
from analysis.readers.tabular.columns import (
    Roles,
    find_named_columns,
    find_nested_columns,
    has_repeated_keys,
    has_repeated_labels,
    is_prose,
    list_labels,
)

MAX_CANDIDATE_COUNT = 4


def find_question_roles(table: RawTable, free: Collection[int], model: int | None) -> Roles:
    """Return the column of the questions' ids, and that of their wording, among `free`."""

    def find_free(names: list[str]) -> list[int]:
        return [column for column in find_named_columns(table, names) if column in free]

    candidates = find_free(aliases.ROLES["question"])
    nested = [column for column in find_nested_columns(table, "question") if column in free]
    candidates += nested
    # An object that holds the model differs between models, and so cannot be the question.
    model_path = "" if model is None else table.header[model]
    containers = [column for column in free if model_path.startswith(f"{table.header[column]}.")]
    candidates = [column for column in candidates if column not in containers]
    if model is not None and len(table.get_dictionary(model)) > 1:
        # Models share their questions, so an id that never repeats only counts the rows.
        row_numbers = find_named_columns(table, aliases.ROW_NUMBERS)
        row_numbers += nested
        candidates = [
            c for c in candidates if c not in row_numbers or has_repeated_labels(table, c)
        ]
    other_ids = [c for c in free if aliases.matches_words(aliases.ANY_ID, table.header[c])]
    other_ids = [
        column for column in other_ids if not aliases.get_default_role(table.header[column])
    ]
    candidates = candidates or find_free(["task", "taskname"])  # an agent's task
    candidates = candidates or (other_ids if len(other_ids) == 1 else [])
    if not candidates:
        return {}
    text_columns = [*find_free(aliases.QUESTION_TEXTS), *nested]
    texts = [c for c in text_columns if c not in containers and is_prose(table.get_dictionary(c))]
    ids = [column for column in candidates if column not in texts]
    if not (texts and ids):
        return {"question": candidates[0]}
    # Questions can share their wording, so an id is better, unless it only counts the rows.
    id_ratio = len(table.get_dictionary(ids[0])) / len(table.get_dictionary(texts[0]))
    if candidates[0] == texts[0] and not 0.9 < id_ratio < 1.5:
        return {"question": texts[0]}
    return {"question": ids[0], "content": texts[0]}


def list_id_candidates(table: RawTable, used: Collection[int]) -> list[int]:
    """Return the columns that could identify the questions: mostly distinct, and no outputs."""
    candidates = []
    for column, name in enumerate(table.header):
        has_other_role = aliases.get_default_role(name) not in (None, "question")
        is_described = aliases.is_metric_name(name) or has_other_role
        is_output = aliases.matches_words(aliases.MODEL_OUTPUT, name)
        if column in used or is_described or is_output or aliases.describes_question(name):
            continue
        labels = list_labels(table, column)
        is_measurement = table.holds_only_scores(column) and not all(map(str.isdecimal, labels))
        if len(labels) > 1 and not is_measurement:
            candidates.append(column)
    most_distinct = max((len(table.get_dictionary(column)) for column in candidates), default=0)
    candidates = [c for c in candidates if 20 * len(table.get_dictionary(c)) >= most_distinct]
    return candidates[:MAX_CANDIDATE_COUNT]


def advise_on_ids(table: RawTable, used: Collection[int]) -> list[Advice]:
    """Return advice for each column, or nested field, that could identify the questions."""
    titles = [table.get_title(column) for column in list_id_candidates(table, used)]
    titles += [
        path
        for path in table.nested_fields
        if aliases.get_default_role(path.rpartition(".")[2]) == "question"
    ]
    return [
        Advice(f"If {title} identifies the question", {"columns": {"question": title}})
        for title in titles
    ]


def advise_on_long_table(
    table: RawTable, used: Collection[int], score_columns: Sequence[int]
) -> list[Advice]:
    """Return advice for each score column, if two columns of labels together identify each row."""
    candidates = list_id_candidates(table, used)[:2]
    key_columns = sorted(candidates, key=lambda column: len(table.get_dictionary(column)))
    if len(key_columns) < 2 or not all(has_repeated_labels(table, c) for c in key_columns):
        return []
    if has_repeated_keys(table, key_columns):
        return []
    model, question = map(table.get_title, key_columns)
    return [
        Advice(
            f"If {model} is the model, {question} the question and {score} the score",
            {"columns": {"model": model, "question": question, "score": score}},
        )
        for score in map(table.get_title, score_columns)
    ]


def has_one_row_per_key(table: RawTable) -> bool:
    """Whether models, tasks, clusters and metrics identify the rows, as in a table of totals."""
    key_names = [
        name for role in ("model", "task", "cluster", "metric") for name in aliases.ROLES[role]
    ]
    key_columns = find_named_columns(table, key_names)
    return bool(key_columns) and not has_repeated_keys(table, key_columns)


def create_no_question_error(
    table: RawTable, used: Collection[int], preferred_advice: Sequence[Advice] = ()
) -> InputError:
    """Return the error for a table in which no column is named as the question."""
    by_position = Advice(
        "If every model's rows are the same questions in the same order",
        {"columns": {"question": "row"}},
    )
    advice = [*preferred_advice, *advise_on_ids(table, used), by_position]
    message = (
        f"{table.location}: found no question column among {format_name_list(table.fields, 30)}."
    )
    if len(table.row_numbers) == 1 or has_one_row_per_key(table):
        message = f"{table.location}: has no question column, and its scores look like totals."
        advice = [
            Advice("For what totals can show", sources=tuple(map(str, table.files)), function="gap")
        ]
    return UnsupportedInputError(message, "no_question_column", advice)
