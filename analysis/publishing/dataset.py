"""The scores that a book's chapters analyze: a roster's, or those given to a report."""

import json
import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from analysis.data.results import Results
from analysis.data.suite import Suite, as_suite
from analysis.errors import InputError
from analysis.files.checksums import compute_checksums
from analysis.publishing.settings import find_book_root, read_settings
from analysis.readers import load
from analysis.scoring.model_lists import MODEL_LIST_FILE, read_model_list
from analysis.scoring.truncation import describe_truncation
from analysis.tables import validation, wording
from analysis.tables.verbs import rank

DRAW_COUNT = 20_000  # of every chapter that re-draws the study, so that they all agree
SIMULATED_ENGINE = "simulated"  # in a run record, marks answers that no model gave
_REPORT_DATASET_FILE = "report-dataset.pickle"


@dataclass(frozen=True)
class BookDataset:
    """Results, with the metadata that chapters state. A chapter names it `study`.

    Attributes:
        description: A noun phrase that says which models these are.
        inputs: SHA-256 of each file that the results were read from.
        kind: The origin of the scores, a key of `record.KINDS`.
        model_noun: What to call one of the models.
        chance: The expected score of random guessing, if it is known.
        cluster: Whether verdicts treat each cluster of questions as one draw.
        average: As in `rank`; None for the average that the results' tool reports.
        suite: The benchmarks, if `results` is their average.
        notes: The notes of `load`, with paths relative to the files' common directory.
        roster: The roster's name; empty for a user's own results.
        records: Each scored model's run record.
        unscored: Models of the roster that have no scores.
    """

    results: Results
    description: str
    inputs: dict[str, str]
    kind: str = "supplied"
    model_noun: str = "model"
    chance: float | None = None
    cluster: bool = False
    average: str | None = None
    suite: Suite | None = None
    notes: tuple[str, ...] = ()
    roster: str = ""
    records: dict[str, dict[str, Any]] = field(default_factory=dict)
    unscored: tuple[str, ...] = ()

    @property
    def display_names(self) -> dict[str, str]:
        """The name for prose of each model that was read, even if `results` excludes it."""
        return self.results.source.get_display_names((self.suite or self.results).models)

    @property
    def provenance(self) -> dict[str, Any]:
        """The keyword arguments of `Figure`."""
        return {"inputs": self.inputs, "kind": self.kind, "display_names": self.display_names}

    def count_paired_questions(self, a: str, b: str) -> int:
        """Return the denominator of `a_only` and `b_only`: with labels, those labeled for both."""
        labels = self.results.side.labels
        if labels is None:
            return len(self.results.questions)
        pair_labels = labels[[self.results.index(a), self.results.index(b)]]
        return int(np.isfinite(pair_labels).all(axis=0).sum())

    def join_quoted(self, quoted_inputs: dict[str, str]) -> dict[str, Any]:
        """Return `provenance` for a figure that also shows the files of `quoted_inputs`."""
        inputs = self.inputs | quoted_inputs
        return self.provenance | {"inputs": inputs, "kind": [self.kind, "quoted"]}

    @property
    def absent_note(self) -> str:
        """A sentence that names the roster's models without scores, or "" if there are none."""
        return (
            f"No scores yet for {wording.join_names(self.unscored, 10)}." if self.unscored else ""
        )

    @property
    def adjustment_note(self) -> str:
        """What the scores exclude, weight, rescale or invert, or "" if they are plain means."""
        adjustments = tuple(rank(self.results, **self.options).adjustments)
        return " ".join(_strip_common_directories(adjustments, self.results.source.files))

    @property
    def truncation_note(self) -> str:
        """A sentence that counts each model's truncated prompts, or "" if there are none."""
        counts = {
            self.display_names[model]: (len(record["tokens_cut"]), record["questions"])
            for model, record in self.records.items()
            if model in self.results.models
        }
        return describe_truncation(counts)

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `rank`, `compare` and `redraw`."""
        return {"cluster": self.cluster, "average": self.average}


def load_study(root: Path | None = None) -> BookDataset:
    """Return a report's dataset, or else that of the roster that `_config.yml` names as `study`.

    Args:
        root: The book's source directory; by default, that of the running chapter.
    """
    root = root or find_book_root()
    report_path = root / _REPORT_DATASET_FILE
    if report_path.is_file():
        # Trusted: `save_report_dataset` wrote it, in this build's temporary directory.
        dataset: BookDataset = pickle.loads(report_path.read_bytes())
        return dataset
    return load_roster(read_settings(root)["study"], root=root)


def get_scores_directory(roster: str, protocol: str, root: Path | None = None) -> Path:
    """Return the directory of the scores of `roster` under `protocol`, in the book at `root`."""
    return (root or find_book_root()) / "data" / "scores" / roster / protocol


def list_score_files(roster: str, protocol: str = "letter", root: Path | None = None) -> set[str]:
    """Return one file name for each model of `roster` that is scored under `protocol`."""
    return {path.name for path in get_scores_directory(roster, protocol, root).glob("*.csv")}


def load_roster(roster: str, protocol: str = "letter", root: Path | None = None) -> BookDataset:
    """Return this project's scores for one roster under one protocol.

    Args:
        roster: The name of a directory in `data/scores`.
        protocol: "letter" or "text".
        root: The book's source directory; by default, that of the running chapter.
    """
    root = root or find_book_root()
    if not list_score_files(roster, protocol, root):
        scored_rosters = sorted(path.parent.name for path in root.glob(f"data/scores/*/{protocol}"))
        raise InputError(
            f"The study {roster!r} has no scores under {roster}/{protocol}. "
            f"Score its roster first, or choose from: {', '.join(scored_rosters)}."
        )
    directory = get_scores_directory(roster, protocol, root)
    checksums = compute_checksums(filter(Path.is_file, directory.iterdir()))
    results = _load_scores(directory, tuple(checksums.items()))
    records = [json.loads(path.read_bytes()) for path in sorted(directory.glob("*.json"))]
    roster_paths = [directory.parent / MODEL_LIST_FILE, root / "data" / "rosters" / f"{roster}.txt"]
    roster_path = next(filter(Path.is_file, roster_paths), None)
    expected_models = read_model_list(roster_path)[1] if roster_path else []
    kind, model_noun, origin = "measured", "open language model", "that we scored on MMLU"
    if any(record["engine"] == SIMULATED_ENGINE for record in records):
        kind, model_noun, origin = "simulated", "simulated model", "with made-up answers to MMLU"
    return BookDataset(
        results,
        description=f"the {wording.format_count(len(results.models), model_noun)} {origin}",
        inputs=compute_checksums(results.source.files, root),
        kind=kind,
        model_noun=model_noun,
        chance=0.25,
        roster=roster,
        records={record["model"]: record for record in records},
        unscored=tuple(model for model in expected_models if model not in results.models),
    )


@cache
def _load_scores(directory: Path, checksums: tuple[tuple[str, str], ...]) -> Results:
    """Chapters share a kernel, and so this cache. `checksums` is only part of its key."""
    return validation.validate_results(load(directory))


def save_report_dataset(
    root: Path, results: Results | Suite, *, cluster: bool, average: str | None
) -> None:
    """Serialize `results` for a report's chapters, which run in another process.

    Args:
        root: The report's source directory.
        results: The results to report on.
        cluster: As in `rank`.
        average: As in `rank`.
    """
    source = results.source
    model_count = len(validation.validate_results(results).models)
    total_count = len(results.models)
    description = f"{wording.format_subset(model_count, total_count, 'model')} in these results"
    if source.task:
        description += f", scored on {source.task}"
    dataset = BookDataset(
        validation.validate_results(results),
        description=description,
        inputs=compute_checksums(source.files),
        cluster=cluster,
        average=average,
        suite=None if as_suite(results).is_single else as_suite(results),
        notes=_strip_common_directories(source.notes, source.files),
    )
    (root / _REPORT_DATASET_FILE).write_bytes(pickle.dumps(dataset))


def _strip_common_directories(notes: tuple[str, ...], files: Sequence[Path]) -> tuple[str, ...]:
    """Remove the common ancestors of `files` from `notes`: a site must not leak local paths."""
    if not files:
        return notes
    ancestors = set.intersection(*(set(file.parents) for file in files))
    for directory in sorted(ancestors, reverse=True):  # the deepest first
        if directory.name:
            notes = tuple(note.replace(f"{directory}{os.sep}", "") for note in notes)
    return notes
