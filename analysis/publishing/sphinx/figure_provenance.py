"""One figure or table, with the code and the files behind it."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from analysis.figures.colors import apply_dark_theme
from analysis.publishing.provenance import METHODS, VERBS
from analysis.publishing.record import KINDS, FigureRecord
from analysis.publishing.sources import DataSource, find_sources
from analysis.publishing.sphinx.listings import Excerpt, find_function_excerpt


@dataclass(frozen=True)
class FigureProvenance:
    """What the audit trail publishes about one figure or table.

    Attributes:
        record: What the chapter's kernel sent.
        page: The chapter's Sphinx document name.
        chapter_cells: The chapter's code cells, up to the one that displays the figure.
        root: The book's source directory.
    """

    record: FigureRecord
    page: str
    chapter_cells: list[Excerpt]
    root: Path

    @cached_property
    def published_inputs(self) -> list[str]:
        """The inputs under the book's `data/`. A user's results are never there."""
        files = (file for file in self.record["inputs"] if file.startswith("data/"))
        return [file for file in files if (self.root / file).is_file()]

    @cached_property
    def sources(self) -> list[DataSource]:
        """The origins of `published_inputs`."""
        return find_sources(self.published_inputs, self.root) if self.published_inputs else []

    @property
    def kinds(self) -> list[str]:
        """The keys of `KINDS` that apply."""
        kinds = self.record["kinds"] or [source.kind for source in self.sources]
        if not kinds and self.record["inputs"]:
            return ["supplied"]
        if not kinds:
            return ["computed" if self.record["seed"] is None else "simulated"]
        return [kind for kind in KINDS if kind in kinds]

    @property
    def has_download(self) -> bool:
        """Whether the site offers the data with a script. It never holds a user's files."""
        return "supplied" not in self.kinds

    @property
    def download_url(self) -> str:
        return f"_downloads/figures/{self.record['name']}.zip"

    @cached_property
    def verbs(self) -> list[Excerpt]:
        """The source of each public function that ran."""
        return [find_function_excerpt(name) for name in self.record["statistics"] if name in VERBS]

    @cached_property
    def methods(self) -> dict[str, Excerpt]:
        """The source of each statistical method, by its display name."""
        excerpts_by_name = {}
        for location in self.record["statistics"]:
            if location not in VERBS:
                excerpt = find_function_excerpt(location)
                excerpts_by_name[METHODS.get(location, excerpt.name)] = excerpt
        return excerpts_by_name

    @property
    def cells(self) -> list[Excerpt]:
        """The cell that computes the figure and, if it differs, the cell that displays it."""
        offsets = sorted({self.record["cell_offset"], 0}, reverse=True)
        return [self.chapter_cells[-1 - offset] for offset in offsets]

    @cached_property
    def steps(self) -> list[tuple[str, Excerpt]]:
        """The code that produced the figure, in order, each excerpt with its verb."""
        steps = []
        if self.record["prepared_by"]:
            steps.append(("Prepared", find_function_excerpt(self.record["prepared_by"])))
        steps.extend(zip(["Computed", "Shown"], self.cells, strict=False))
        if self.record["drawn_by"]:
            steps.append(("Drawn", find_function_excerpt(self.record["drawn_by"])))
        return steps

    @property
    def excerpts(self) -> list[Excerpt]:
        return [*(excerpt for _, excerpt in self.steps), *self.verbs, *self.methods.values()]

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of the figure's CSV and SVG files, by the suffix of their names."""
        files = {".csv": self.record["table"]}
        for variant, svg in self.record["svg_variants"].items():
            files[f"-{variant}.svg"] = svg
            files[f"-{variant}-dark.svg"] = apply_dark_theme(svg)
        return files

    @cached_property
    def pixel_sizes(self) -> dict[str, list[int]]:
        """Each SVG variant's width and height in CSS pixels, which prevent a layout shift."""
        sizes = {}
        for variant, svg in self.record["svg_variants"].items():
            _, svg_element = next(ElementTree.iterparse(io.StringIO(svg), events=["start"]))
            size_in_points = svg_element.attrib["viewBox"].split()[2:]
            sizes[variant] = [round(float(points) * 4 / 3) for points in size_in_points]
        return sizes

    def get_url(self, suffix: str) -> str:
        """Return the site-relative URL of the figure's file whose name ends in `suffix`."""
        return f"_figures/{self.record['name']}{suffix}"

    def compute_content_hash(self, suffix: str) -> str:
        """Return a cache-busting hash for the file whose name ends in `suffix`."""
        content = self.files.get(suffix) or str(self.record["inputs"])
        return hashlib.sha256(content.encode()).hexdigest()
