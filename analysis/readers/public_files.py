"""Readers of the public leaderboards. Their checksums are pinned, so no layout is validated."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from analysis.data.diagnostics import Diagnostic, create_note
from analysis.errors import InputError
from analysis.files.input_file import InputFile
from analysis.readers.batch import MetricSpec, Provenance, ScoreBatch, build_long_table
from analysis.readers.formats import matharena, swebench, table
from analysis.readers.options import LoadOptions
from analysis.readers.public import LEADERBOARDS, MMLU_SUBJECTS, Fetch
from analysis.readers.side_values import NO_FAILURE, UNPARSED, append_options, extract_side_values

OPTION_LETTERS = frozenset("ABCD")
LeaderboardReader = Callable[[Fetch, LoadOptions, list[Diagnostic]], Iterable[ScoreBatch]]


def read_public(
    name: str, fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """Return the rows of a key of `LEADERBOARDS`, and append its credit to `diagnostics`."""
    if name not in LEADERBOARDS:
        raise InputError(f"No public leaderboard is named {name!r}: {', '.join(LEADERBOARDS)}.")
    leaderboard = LEADERBOARDS[name]
    batches = []
    for batch in _READERS[name](fetch, options, diagnostics):
        if batch.groups:
            batches.append(replace(batch, groups=(leaderboard.title,)))
        else:
            batches.append(batch.assign_label("task", leaderboard.title))
    credit = f"Source: {leaderboard.credit}. Licence: {leaderboard.licence}."
    diagnostics.append(create_note("credit", credit))
    diagnostics.append(create_note("caveat", leaderboard.caveat))
    return batches


def _read_aime_2025(
    fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    names = "aime_2025_I/table_data.js", "aime_2025_II/matharena_aime_II.csv"
    return matharena.read([InputFile(fetch(name)) for name in names], options, diagnostics)


def _read_humaneval(
    fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    is_plus = any(metric.lower().endswith("plus") for metric in options.metrics)
    file_name = "humaneval+.jsonl" if is_plus else "humaneval.jsonl"
    file = InputFile(fetch(f"humaneval/{file_name}"))
    metric = MetricSpec("plus" if is_plus else "base", aliases=("pass@1",), lower_is_better=False)
    for batch in table.read([file], LoadOptions(), diagnostics):
        yield replace(batch, metric=metric).replace_provenance(tool="Eval-Arena", origin=None)


def _read_swebench_verified(
    fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    file = InputFile(fetch("swebench_verified/leaderboards.json"))
    return swebench.read_leaderboard(file, "bash-only", options)


def _read_mmlu_helm(
    fetch: Fetch, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[ScoreBatch]:
    """HELM's answers merge repeated questions, so they join the key by text, not by row index."""
    for subject in MMLU_SUBJECTS:
        answers_path = fetch(f"mmlu_helm/answers/{subject}.csv")
        key_path = fetch(f"mmlu/test/{subject}_test.csv")
        header, *answer_rows = _read_csv_rows(answers_path)
        answers = {(question, choices): letters for question, choices, *letters in answer_rows}
        records = []
        for row_index, (question, *choices, key) in enumerate(_read_csv_rows(key_path)):
            letters = map(str.strip, answers[question, repr(choices)])
            question_id = f"{subject}/{row_index}"
            text = append_options(question, choices) if options.text else ""
            for model, letter in zip(header[2:], letters, strict=True):
                records.append((model, question_id, letter == key, text, key, letter))
        models, question_ids, scores, *_ = zip(*records, strict=True)
        yield ScoreBatch(
            build_long_table(scores, task=subject, model=models, question=question_ids),
            provenance=Provenance("HELM", str(answers_path), (answers_path, key_path)),
            metric=MetricSpec("exact_match"),
            groups=("mmlu",),
            side=extract_side_values(
                records,
                options,
                (UNPARSED,),
                failures=lambda record: NO_FAILURE if record[5] in OPTION_LETTERS else UNPARSED,
                texts=itemgetter(3),
                keys=itemgetter(4),
                answers=itemgetter(5),
            ),
        )


def _read_csv_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(filter(None, csv.reader(file)))


_READERS: dict[str, LeaderboardReader] = {
    "aime-2025": _read_aime_2025,
    "humaneval": _read_humaneval,
    "swebench-verified": _read_swebench_verified,
    "mmlu-helm": _read_mmlu_helm,
}
