"""A figure's download: its table, its data, and a script that recomputes the table."""

from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import yaml

from analysis.publishing.settings import SETTINGS_FILE, read_settings
from analysis.publishing.slicing import slice_cells
from analysis.publishing.sphinx.figure_provenance import FigureProvenance
from analysis.publishing.templating import render_template


def write_archive(figure: FigureProvenance, path: Path) -> None:
    """Write the download of `figure` to `path`, with identical bytes on every call."""
    name = figure.record["name"]
    cells = [cell.read_source() for cell in figure.chapter_cells]
    code = slice_cells(cells, figure.record["line_number"])
    contents: dict[str, str | bytes] = {
        "README.txt": render_template("readme.txt", figure=figure, version=version("whichmodel")),
        "recompute.py": render_template("recompute.py.txt", name=name, code=code),
        f"{name}.csv": figure.record["table"],
        SETTINGS_FILE: yaml.safe_dump({"study": read_settings(figure.root)["study"]}),
    }
    # Whole directories, since a score file is read with the run record beside it.
    directories = {(figure.root / file).parent for file in figure.published_inputs}
    directories |= {figure.root / name for source in figure.sources for name in source.companions}
    for directory in sorted(directories):
        for data_path in sorted(filter(Path.is_file, directory.iterdir())):
            contents[data_path.relative_to(figure.root).as_posix()] = data_path.read_bytes()
    with ZipFile(path, "w") as archive:
        for file, content in contents.items():
            entry = ZipInfo(f"{name}/{file}")  # dated 1980, not now
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED, compresslevel=1)
