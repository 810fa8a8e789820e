"""Where each file under a book's `data/` comes from, as `data/sources.toml` states it."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(frozen=True)
class DataSource:
    """The origin of some files.

    Attributes:
        pattern: A glob that matches the files' paths, relative to the book's root.
        kind: A key of `record.KINDS`; empty for files that hold no results.
        description: What the files hold, with their credit and licence.
        upstream: The URL, with its commit, of each repository directory behind the files.
        commands: The shell commands that write the files, from the root of a clone.
        companions: Other directories that a chapter reads with these files, and a download needs.
    """

    pattern: str
    description: str
    kind: str = ""
    upstream: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    companions: list[str] = field(default_factory=list)


def find_sources(files: Iterable[str], root: Path) -> list[DataSource]:
    """Return the distinct sources of `files`, paths under `root`. The first match applies.

    Raises:
        LookupError: If no entry matches one of `files`.
    """
    entries = tomllib.loads((root / "data" / "sources.toml").read_text(encoding="utf-8"))
    sources_by_pattern = {}
    for file in files:
        pattern = next((pattern for pattern in entries if fnmatchcase(file, pattern)), None)
        if pattern is None:
            raise LookupError(f"No entry of data/sources.toml matches {file}.")
        sources_by_pattern[pattern] = DataSource(pattern, **entries[pattern])
    return list(sources_by_pattern.values())
