"""The table behind a batch of rows, which later steps ask for advice that names its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.errors import Advice
from analysis.files.raw_table import RawTable
from analysis.readers.batch import Origin
from analysis.readers.patterns import build_pattern
from analysis.readers.tabular import column_aliases as aliases
from analysis.readers.tabular.columns import Schema, has_repeated_keys, list_labels
from analysis.readers.tabular.question_column import advise_on_ids

MAX_COLUMN_COUNT = 3
QUESTION_ROLES = ("question", "content", "key")


@dataclass(frozen=True, eq=False)
class TableOrigin:
    """The implementation of `Origin`, which documents the members."""

    table: RawTable
    schema: Schema
    filtered_columns: tuple[str, ...] = ()
    subject: str = ""

    @property
    def columns(self) -> dict[str, str]:
        """The column's title for each role."""
        titles = {role: self.table.get_title(column) for role, column in self.schema.roles.items()}
        return ({"task": "sheet"} if self.table.sheet_name else {}) | titles

    @property
    def sole_run_column(self) -> str:
        roles = [aliases.get_default_role(title) for title in self.table.header]
        is_sole = roles.count("run") + roles.count("sample") == 1
        return self.columns.get("run", "") if is_sole else ""

    @property
    def column_role(self) -> str:
        return self.schema.column_role

    @property
    def has_model_columns(self) -> bool:
        return self.schema.column_role == "model"

    def advise_on_unmatched_ids(self, origins: Sequence[Origin]) -> list[Advice]:
        """Return other ways to pair models that share no question id."""
        used = {*self.schema.score_columns, *self.schema.roles.values()}
        used -= {self.schema.roles.get("content")}
        advice = advise_on_ids(self.table, used)
        paths = _list_paths(origins)
        if len({path.name for path in paths}) == 1 < len(paths):
            shards = Path(build_pattern(paths) or paths[0])
            pattern = shards.with_name("{model}" + "".join(shards.suffixes[-1:])).as_posix()
            advice.append(Advice("If the files are shards of one model", sources=(pattern,)))
        return advice

    def advise_on_duplicates(self, others: Sequence[Origin]) -> list[Advice]:
        """Return the readings under which rows with one model and question are distinct."""
        if any(other.table is not self.table for other in others):
            return self._advise_on_duplicate_files([self, *others])
        advice = []
        for column in self._find_distinguishing_columns()[:MAX_COLUMN_COUNT]:
            advice += self._advise_on_column(column)
        for title in map(self.table.get_title, self._find_alternative_ids()):
            options = {"columns": {"question": title}}
            advice.append(Advice(f"If {title} identifies the question", options))
        if self.table.header.count(self.table.header[self.schema.score_columns[0]]) == 1:
            condition = "If the rows are independent samples of one question"
            advice.append(Advice(condition, {"columns": {"sample": "row"}}))
        return advice

    def _find_alternative_ids(self) -> list[int]:
        """Return the unused columns that are named like an id, and make every row distinct."""
        roles = self.schema.roles
        keys = [roles[role] for role in roles if role not in QUESTION_ROLES]
        return [
            column
            for column in self.schema.list_unused_columns(self.table)
            if aliases.get_default_role(self.table.header[column]) == "question"
            and not has_repeated_keys(self.table, [*keys, column])
        ]

    def _find_distinguishing_columns(self) -> list[int]:
        table, roles = self.table, self.schema.roles
        if "question" not in roles:
            return []
        key_roles = [role for role in roles if role not in QUESTION_ROLES]
        keys = [roles["question"], *(roles[role] for role in key_roles)]
        candidates = [
            column
            for column in self.schema.list_unused_columns(table)
            if 1 < len(table.get_dictionary(column)) <= len(table.row_numbers) / 2
            and not aliases.matches_words(aliases.MODEL_OUTPUT, table.header[column])
        ]
        candidates.sort(key=lambda column: len(table.get_dictionary(column)))
        return [column for column in candidates if not has_repeated_keys(table, [*keys, column])]

    def _advise_on_column(self, column: int) -> list[Advice]:
        name, labels = self.table.get_title(column), list_labels(self.table, column)

        def advise(condition: str, role: str, value: str = name) -> Advice:
            return Advice(f"If {name} {condition}", {"columns": {role: value}})

        if any(map(aliases.is_metric_name, labels)) and "metric" not in self.schema.roles:
            return [advise("names the metric", "metric")]
        model = self.columns.get("model")
        as_model = advise("tells models apart", "model", f"{model}+{name}" if model else name)
        advice = [] if self.has_model_columns else [as_model]
        advice.append(advise("numbers the samples of a question", "sample"))
        advice.append(advise("names runs, such as seeds or templates", "run"))
        advice.append(advise("names benchmarks", "task"))
        return advice

    def _advise_on_duplicate_files(self, origins: Sequence[Origin]) -> list[Advice]:
        advice = []
        if self.has_model_columns:
            advice += [
                Advice(f"If each file is one model's, scored by {title}", {"metric": title})
                for title in map(self.table.get_title, self.schema.score_columns[:MAX_COLUMN_COUNT])
            ]
        paths = _list_paths(origins)
        label = "file" if len({path.name for path in paths}) > 1 else "folder"
        if len(paths) < 2:
            label = "sheet"
        if not self.has_model_columns:
            advice.append(Advice(f"If each {label} is a model", {"columns": {"model": label}}))
        advice.append(Advice(f"If each {label} is a benchmark", {"columns": {"task": label}}))
        advice.append(Advice("If they are runs of the same models", {"join_runs": True}))
        return advice


def _list_paths(origins: Sequence[Origin]) -> list[Path]:
    return list(dict.fromkeys(path for origin in origins for path in origin.table.files))
