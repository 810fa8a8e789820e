"""When and from what a page was made, without the directories of the user's machine."""

import hashlib
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from analysis.files.checksums import compute_sha256

MAX_LISTED_FILE_COUNT = 200
ELLIPSIS = "…/"
_ROOT = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
# The directories of an absolute path: in prose, where a space ends it, and in a whole argument.
_DIRECTORIES_IN_TEXT = rf"(?<![^\s'\"(=,]){_ROOT}(?:[^\s/\\]+[/\\])+"
_DIRECTORIES_IN_ARGUMENT = re.compile(rf"(?<![^=]){_ROOT}[^{{*=]*[/\\](?=.)")


@dataclass(frozen=True)
class PageProvenance:
    """The footer of a page.

    Attributes:
        command: Empty for a page that was made from Python.
        checksums: The SHA-256 of the first inputs, by the ends of their paths.
        omitted_count: The number of further inputs.
        combined_checksum: The SHA-256 of what `sha256sum` prints for all inputs, sorted by path.
        has_stream: Whether an input was a pipe, which cannot be read again for its checksum.
    """

    time: str
    version: str
    command: str
    checksums: dict[str, str]
    omitted_count: int
    combined_checksum: str
    has_stream: bool


def collect_provenance(files: Sequence[Path], arguments: Sequence[str]) -> PageProvenance:
    """Return the provenance of a page made now from `files`, by a command with `arguments`."""
    words = [_DIRECTORIES_IN_ARGUMENT.sub(ELLIPSIS, argument) for argument in arguments]
    regular_files = [file for file in files if file.is_file()]
    checksums = _compute_input_checksums(regular_files)
    listing = "".join(f"{checksum}  {name}\n" for name, checksum in checksums.items())
    return PageProvenance(
        time=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=version("whichmodel"),
        command=shlex.join(["whichmodel", *words]) if words else "",
        checksums=dict(list(checksums.items())[:MAX_LISTED_FILE_COUNT]),
        omitted_count=max(0, len(checksums) - MAX_LISTED_FILE_COUNT),
        combined_checksum=hashlib.sha256(listing.encode(errors="replace")).hexdigest(),
        has_stream=len(regular_files) < len(files),
    )


def create_path_redactor(files: Sequence[Path]) -> Callable[[str], str]:
    """Return a function that replaces the directories of each absolute path in a text.

    A directory whose name has a space is recognized only above one of `files`, or the user's home.
    """
    known_directories = {
        Path.home(),
        *(parent for file in files for parent in file.absolute().parents),
    }
    with_spaces = sorted(
        (str(path) for path in known_directories if " " in path.name), reverse=True
    )
    patterns = [rf"{re.escape(directory)}[/\\]" for directory in with_spaces]
    pattern = re.compile("|".join([*patterns, _DIRECTORIES_IN_TEXT]))
    return lambda text: pattern.sub(ELLIPSIS, text)


def _compute_input_checksums(files: Sequence[Path]) -> dict[str, str]:
    """Return each file's checksum, under the fewest last parts of its path that tell all apart."""
    paths = sorted({file.resolve() for file in files})
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return {"/".join(path.parts[-depth:]): compute_sha256(path) for path in paths}
