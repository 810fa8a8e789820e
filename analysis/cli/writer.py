"""Output files: checked against the inputs before a command runs, and written atomically.

An option with the callback `declare_output` is an output. Any other argument may be an input, so
a command protects its inputs without listing them. `write_output` refuses an undeclared path.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import typer

from analysis.errors import InputError
from analysis.files import limits
from analysis.files.atomic import replace_file

STDIN, STDOUT, STDERR = range(3)
# Arguments with these metavars stand for every file under a directory or a path pattern.
COLLECTION_METAVARS = {"RESULTS", "DIR"}
# No reader takes such a file from a directory, so a job may rewrite one beside its results.
REPORT_SUFFIXES = {".html", ".htm", ".svg", ".png", ".pdf"}
OUTPUTS_KEY = f"{__name__}.outputs"
FileIdentity = tuple[int, int]  # device and inode, which every link to a file shares

_checked_paths: ContextVar[frozenset[Path]] = ContextVar("checked_paths", default=frozenset())


def declare_output(
    context: typer.Context, parameter: typer.CallbackParam, path: Path | None
) -> Path | None:
    """The callback of every option that names a file to write."""
    if path is not None:
        context.meta.setdefault(OUTPUTS_KEY, {})[parameter] = path
    return path


def check_outputs(context: Any) -> None:
    """Refuse an output of the parsed command that is unwritable, an input, or given twice."""
    outputs: dict[Any, Path] = context.meta.get(OUTPUTS_KEY, {})
    flags_by_target: dict[FileIdentity | str, str] = {}
    for parameter, path in outputs.items():
        _check_writable(path)
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (never raises)
            continue  # a device or a pipe, which has no content to lose
        flag = parameter.opts[0]
        target = _get_identity(path) or os.path.realpath(path)
        if target in flags_by_target:
            message = f"{flags_by_target[target]} and {flag} both name {path}. Give each its own."
            raise InputError(message, "duplicate_output")
        flags_by_target[target] = flag
    if any(isinstance(target, tuple) for target in flags_by_target):  # a file would be replaced
        for source in _find_inputs(context):
            if flag := flags_by_target.get(_get_identity(source) or ""):
                name = "standard input" if source == STDIN else source
                message = f"{flag} would overwrite {name}, which is an input. Name another file."
                raise InputError(message, "output_is_input")
    _checked_paths.set(frozenset(outputs.values()))


def write_output(path: Path, content: bytes) -> None:
    """Replace the file at `path` atomically, or write to the stream that `path` names."""
    if not is_output(path):
        raise RuntimeError(f"{path} is not the value of an option with `declare_output`.")
    try:
        stream = _find_stream(path)
        if stream is None:
            replace_file(path, content)
        else:
            with open(stream, "wb", closefd=stream == path) as file:
                file.write(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _create_write_error(path, error.strerror) from None


def is_output(path: Path) -> bool:
    """Return whether the running command writes to `path`."""
    return path in _checked_paths.get()


def _find_stream(path: Path) -> Path | int | None:
    """Return what to open if renaming cannot write `path`: a descriptor, a device or a pipe."""
    identity = _get_identity(path)
    if identity is None:
        return None
    for descriptor in (STDOUT, STDERR):
        if identity == _get_identity(descriptor):
            return descriptor
    return None if path.is_file() else path


def _check_writable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        if not path.parent.is_dir():
            raise _create_write_error(path, f"there is no directory {path.parent}") from None
        return
    except OSError as error:
        raise _create_write_error(path, error.strerror) from None
    if stat.S_ISDIR(mode):
        raise _create_write_error(path, "it is a directory")
    if stat.S_ISREG(mode) and not os.access(path, os.W_OK):
        raise _create_write_error(path, "it is read-only")


def _create_write_error(path: Path, reason: str | None) -> InputError:
    return InputError(f"Cannot write {path}: {reason}.", "write_failed")


def _get_identity(file: Path | int) -> FileIdentity | None:
    with suppress(OSError, ValueError):
        status = os.stat(file)  # noqa: PTH116 (takes a descriptor too)
        return status.st_dev, status.st_ino
    return None


def _find_inputs(context: Any) -> Iterator[Path | int]:
    """Yield every file that an argument may name, whether or not the command goes on to read it."""
    from analysis.readers.patterns import expand_pattern, is_pattern

    for parameter in context.command.params:
        if parameter in context.meta[OUTPUTS_KEY] or parameter.name == "exclude":
            continue
        value = context.params.get(parameter.name)
        for argument in value if isinstance(value, list | tuple) else [value]:
            if not isinstance(argument, str | Path):
                continue
            name = os.path.expanduser(argument)  # noqa: PTH111 (never raises)
            yield STDIN if name == "-" else Path(name)
            if parameter.metavar in COLLECTION_METAVARS:
                for root in expand_pattern(name) if is_pattern(name) else [Path(name)]:
                    yield root
                    yield from _walk_files(root)


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory`, through links, except reports and hidden directories."""
    visited = set()
    file_count = 0
    for parent, directories, names in os.walk(directory, followlinks=True):
        identity = _get_identity(Path(parent))
        if identity in visited:
            directories.clear()
            continue
        visited.add(identity)
        directories[:] = [name for name in directories if not name.startswith(".")]
        file_count += len(names)
        limits.check_limit(directory, file_count, limits.FILES, "files or more")
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if path.suffix.lower() not in REPORT_SUFFIXES)
