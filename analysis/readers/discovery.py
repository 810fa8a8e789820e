"""Find the files under each source, and hand each to its format."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from analysis.data.diagnostics import Diagnostic, Severity, create_skipped
from analysis.data.names import format_name_list
from analysis.errors import InputError
from analysis.files import limits
from analysis.files.input_file import (
    JSON_SUFFIXES,
    STANDARD_INPUT,
    InputFile,
    UnsupportedInputError,
    translate_io_errors,
)
from analysis.files.scores import CHECKPOINTS, RACE_LOGS
from analysis.paths import SITE_MANIFEST
from analysis.readers.batch import ScoreBatch
from analysis.readers.formats.registry import detect_format, import_reader
from analysis.readers.formats.side_files import find_side_files
from analysis.readers.options import LoadOptions
from analysis.readers.patterns import Labels, expand_pattern, is_pattern
from analysis.readers.public import PUBLIC_NAMES
from analysis.readers.skipping import report_skipped

SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", ".eval"}
SUFFIXES |= {".zip", *JSON_SUFFIXES}
# Unfinished downloads, backups, other compressions and other containers of data.
UNREAD_DATA = re.compile(
    r".*\.((csv|tsv|jsonl?|ndjson|parquet|eval|xlsx)[.~].*|pkl|pickle|feather|arrow|db|sqlite3?)",
    re.IGNORECASE,
)


def read_paths(
    sources: Sequence[str | os.PathLike[str]], options: LoadOptions, diagnostics: list[Diagnostic]
) -> list[ScoreBatch]:
    """Return the rows of all files, directories and path patterns, and add to `diagnostics`."""
    files_by_format: dict[str, dict[str, InputFile]] = defaultdict(dict)
    paths_by_source: dict[str, set[Path]] = {}
    for source in map(os.path.expanduser, sources):
        files = list(_find_files(source, options, diagnostics))
        paths_by_source[source] = set()
        for file, format_name in _detect_formats(files, options, diagnostics).items():
            # By real path, so that no file is read twice.
            first = files_by_format[format_name].setdefault(os.path.realpath(file.path), file)
            paths_by_source[source].add(first.path)
    batches: list[ScoreBatch] = []
    for format_name, files_by_path in files_by_format.items():
        files = list(files_by_path.values())
        with translate_io_errors(format_name_list(files, 3)):
            format_batches = list(import_reader(format_name).read(files, options, diagnostics))
        batches += map(_mark_race_log, _apply_labels(format_batches, files))
    used_paths = {path for batch in batches for path in batch.provenance.files}
    for source, paths in paths_by_source.items():
        is_collection = Path(source).is_dir() or is_pattern(source)
        if not batches or (is_collection and used_paths.isdisjoint(paths) and not options.where):
            raise _create_no_results_error(source, diagnostics)
    return batches


def _create_no_results_error(source: str, diagnostics: list[Diagnostic]) -> InputError:
    visible = [d for d in diagnostics if d.severity is not Severity.DETAIL]
    reasons = format_name_list((diagnostic.message for diagnostic in visible), 4, "\n  ")
    return InputError(
        f"{source}: found no per-question results.\n  {reasons}".strip(), "no_results"
    )


def _find_files(
    source: str, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[InputFile]:
    matches: dict[Path, Labels] = {Path(source): {}}
    if is_pattern(source):
        matches = expand_pattern(source)
    elif not (os.path.lexists(source) or Path(source) == STANDARD_INPUT):
        public_names = format_name_list(PUBLIC_NAMES)
        raise InputError(
            f"{source}: no such file or directory. Public leaderboards: {public_names}.",
            "no_results",
        )
    for root, labels in matches.items():
        if CHECKPOINTS in root.parts:
            raise InputError(f"{root}: checkpoints of an unfinished run are never ranked.")
        with translate_io_errors(root):
            is_directory = root.is_dir()
            paths = _walk_directory(root, options, diagnostics) if is_directory else [root]
            for path in paths:
                if not _is_excluded(path, options, diagnostics):
                    yield InputFile(path, in_directory=is_directory, labels=labels)


def _detect_formats(
    files: list[InputFile], options: LoadOptions, diagnostics: list[Diagnostic]
) -> dict[InputFile, str]:
    formats = {}
    for file in files:
        try:
            with translate_io_errors(file):
                formats[file] = detect_format(file, options)
        except UnsupportedInputError as error:
            if not file.in_directory:
                raise
            diagnostics.append(report_skipped(file, error.message))
    # In a directory, the tables among a tool's logs are its inputs, or summaries of them.
    if any(name != "table" for name in formats.values()):
        for file in [f for f, name in formats.items() if name == "table" and f.in_directory]:
            del formats[file]
            diagnostics.append(report_skipped(file, f"{file}: not a log, among a tool's logs."))
    return formats


def _apply_labels(batches: list[ScoreBatch], files: list[InputFile]) -> list[ScoreBatch]:
    """Give each batch's rows the labels that a path pattern gave its file."""
    labels_by_path = {file.path: file.labels for file in files if file.labels}
    if not labels_by_path:
        return batches
    labeled = []
    for batch in batches:
        labels = next(
            (labels_by_path[p] for p in batch.provenance.files if p in labels_by_path), {}
        )
        for role, label in labels.items():
            if role == "task":  # the file's own tasks stay apart within it, as clusters
                batch = replace(batch, groups=(label,))
            elif role == "model":
                batch = batch.assign_label("model", label)
            else:
                batch = batch.prefix_labels(role, label)
        labeled.append(batch)
    return labeled


def _mark_race_log(batch: ScoreBatch) -> ScoreBatch:
    """A tool's log does not state that a race stopped it early; its directory does."""
    is_race_log = any(RACE_LOGS in path.absolute().parts for path in batch.provenance.files)
    return batch.replace_status(is_stopped=True) if is_race_log else batch


def _is_excluded(path: Path, options: LoadOptions, diagnostics: list[Diagnostic]) -> bool:
    """Whether `exclude` names `path` or a directory above it: in full, or by its last names."""
    for pattern in options.exclude:
        literal = Path(pattern).expanduser()
        is_under = path.absolute().is_relative_to(literal.absolute())
        candidates = (candidate.as_posix() for candidate in (path, *path.parents))
        if is_under or any(fnmatchcase(f"/{c}", f"*/{literal.as_posix()}") for c in candidates):
            reason = f"{path}: `exclude` names it."
            diagnostics.append(create_skipped(path, reason, Severity.DETAIL))
            return True
    return False


def _walk_directory(
    directory: Path, options: LoadOptions, diagnostics: list[Diagnostic]
) -> Iterator[Path]:
    """Yield the data files under `directory` in a fixed order, but no hidden file or built site."""
    entry_count, visited = 0, set()

    def raise_error(error: OSError) -> None:
        raise error

    for parent_name, directories, files in os.walk(
        directory, onerror=raise_error, followlinks=True
    ):
        parent = Path(parent_name)
        is_repeat = parent.resolve() in visited
        if is_repeat or SITE_MANIFEST in files or _is_excluded(parent, options, diagnostics):
            directories.clear()
            continue
        visited.add(parent.resolve())
        entry_count += len(files) + len(directories)
        limits.check_limit(directory, entry_count, limits.FILES, "files or more")
        depth = len(parent.relative_to(directory).parts)
        limits.check_limit(directory, depth, limits.DIRECTORY_DEPTH, "levels of directories")
        for path in sorted(parent.glob(f"{CHECKPOINTS}/*/")):
            if f"{path.name}.csv" not in files and not _is_excluded(path, options, diagnostics):
                reason = f"{parent}: scoring is unfinished for {path.name}."
                diagnostics.append(create_skipped(path, reason))
        if not (files or directories) and parent != directory:
            diagnostics.append(create_skipped(parent, f"{parent}: the directory is empty."))
        for name in sorted(find_side_files(parent, {*files, *directories})):
            (files if name in files else directories).remove(name)
            reason = f"{parent / name}: a tool wrote it beside its results."
            diagnostics.append(create_skipped(parent / name, reason, Severity.DETAIL))
        directories[:] = sorted(n for n in directories if not n.startswith((".", "__MACOSX")))
        for name in sorted(name for name in files if not name.startswith((".", "~$"))):
            path = parent / name
            if _has_data_suffix(name) and (path.is_file() or path.is_symlink()):
                yield path
            elif not _is_excluded(path, options, diagnostics):
                severity = Severity.BLOCKING if UNREAD_DATA.fullmatch(name) else Severity.DETAIL
                reason = f"{path}: no format that is read has this suffix."
                diagnostics.append(create_skipped(path, reason, severity))


def _has_data_suffix(name: str) -> bool:
    suffix = os.path.splitext(name.removesuffix(".gz"))[1]  # noqa: PTH122 (pathlib is slow)
    return suffix.lower() in SUFFIXES or name == "table_data.js"
