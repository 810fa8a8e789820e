"""A book's `_config.yml`."""

from pathlib import Path
from typing import Any

import yaml

SETTINGS_FILE = "_config.yml"


def find_book_root() -> Path:
    """Return the working directory or its nearest ancestor that has a `_config.yml`."""
    directories = [Path.cwd(), *Path.cwd().parents]
    return next(directory for directory in directories if (directory / SETTINGS_FILE).is_file())


def read_settings(root: Path) -> dict[str, Any]:
    """Return the settings of the book in the directory `root`."""
    return dict(yaml.safe_load((root / SETTINGS_FILE).read_text(encoding="utf-8")))


def write_settings(root: Path, settings: dict[str, Any]) -> None:
    """Replace the settings of the book in the directory `root` with `settings`."""
    (root / SETTINGS_FILE).write_text(yaml.safe_dump(settings), encoding="utf-8")
