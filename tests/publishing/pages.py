"""Reading built pages, and simulated scores to build them from."""

import contextlib
import json
import runpy
from zipfile import ZipFile

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from analysis.publishing.dataset import SIMULATED_ENGINE
from analysis.publishing.figure import COMPUTED_TABLES


def parse_page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def extract_prose(site, chapter):
    """Return the text of `chapter`, without its code."""
    article = parse_page(site / "book" / f"{chapter}.html").article
    for element in article.select("details, script"):
        element.decompose()
    return " ".join(article.get_text().split())


def read_figure_files(site):
    return {path.name: path.read_bytes() for path in (site / "_figures").iterdir()}


def run_download(archive_path, directory):
    """Extract a figure's download into `directory`, and run its script, which exits if it fails."""
    with ZipFile(archive_path) as archive:
        archive.extractall(directory)
    COMPUTED_TABLES.clear()
    with contextlib.chdir(directory):
        runpy.run_path(str(directory / archive_path.stem / "recompute.py"))


def write_simulated_roster(directory, template_path, accuracies):
    """Write a synthetic model for each of `accuracies`, on the questions of `template_path`."""
    directory.mkdir(parents=True)
    template = pd.read_csv(template_path, dtype=str, keep_default_na=False)
    record = json.loads(template_path.with_suffix(".json").read_text())
    record |= {"engine": SIMULATED_ENGINE, "revision": "none", "device": "none"}
    uniforms = np.random.default_rng(0).random((len(accuracies), len(template)))
    scores = (uniforms < np.array(accuracies)[:, None]).astype(int)
    names = [f"simulated-{index + 1}" for index in range(len(accuracies))]
    for name, model_scores in zip(names, scores, strict=True):
        template.assign(correct=model_scores).to_csv(directory / f"{name}.csv", index=False)
        (directory / f"{name}.json").write_text(json.dumps(record | {"model": name}))
    return names
