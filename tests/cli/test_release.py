"""A release decision from the command line, and the files that it sends on."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

SPECIAL_NAME = r"<b>new_1 & 50% \input{x} $y$ ~^#"
FORMULA = "=cmd() what is this?"


@pytest.fixture
def suite(tmp_path):
    """Simulated: the candidate wins on a large benchmark, and loses 25 of a small one's 100."""
    rows = []
    for task, size, wins, losses in ("large", 2000, 300, 100), ("[small]", 100, 1, 25):
        new, old = np.repeat([[1, 0, 1], [0, 1, 1]], [wins, losses, size - wins - losses], axis=1)
        columns = {"benchmark": task, "id": range(size), "subject": np.resize(["art", "law"], size)}
        texts = [f"{FORMULA} {task} {n}" for n in range(size)]
        rows.append(pd.DataFrame({**columns, "question": texts, SPECIAL_NAME: new, "old": old}))
    pd.concat(rows).to_csv(tmp_path / "suite.csv", index=False)
    return tmp_path / "suite.csv"


def test_the_gate_and_the_keys(run, suite):
    pair = ("compare", suite, "--a", SPECIAL_NAME, "--b", "old")
    matches = json.loads(
        run(*pair, "--fail-if-worse", "--by", "cluster", "--json", status=1).stdout
    )
    assert matches["gap"] == pytest.approx((0.1 - 0.24) / 2)
    assert [(t["task"], t["metric"], t["p_holm"] < 0.05) for t in matches["tasks"]] == [
        ("[small]", "score", True),
        ("large", "score", True),
    ]
    assert {"cluster", "questions", "gap", "low", "high", "p", "p_holm", "different"} <= {
        *matches["breakdown"][0]
    }
    run(*pair, "--task", "large", "--require-no-worse", "--margin", 0.01)
    run(*pair, "--require-no-worse", "--margin", 0.2, status=1)
    assert len(json.loads(run("rank", suite, "--json").stdout)["tasks"]) == 2


def test_flips_have_the_text_and_nothing_else_does(run, suite, tmp_path):
    flips, page = tmp_path / "flips.csv", tmp_path / "page.html"
    printed = run(
        "compare", suite, "--a", "new_1", "--flips", flips, "--html", page, "--json"
    ).stdout
    table = pd.read_csv(flips)
    assert table.outcome.value_counts().to_dict() == {"won": 301, "lost": 125}
    assert table.text[0] == f"'{FORMULA} [small] 1"
    assert FORMULA not in printed + page.read_text()
    assert "which is an input" in run("compare", suite, "--flips", suite, status=2).stderr


@pytest.mark.parametrize("verb", ["rank", "compare", "redraw"])
def test_a_page_is_self_contained_and_names_stay_text(run, suite, tmp_path, verb):
    run(verb, suite, "--html", tmp_path / "page.html")
    page = BeautifulSoup((tmp_path / "page.html").read_text(), "html.parser")
    assert page.select("table") and page.select("figure svg")
    assert not page.select("b, script, [src], link:not([href='data:,'])")
    assert (SPECIAL_NAME in page.text) == (verb != "redraw")


def test_a_page_for_ten_models_is_small(run, save, tmp_path):
    scores = {f"model-{n}": np.random.default_rng(n).integers(0, 2, 900) for n in range(10)}
    path = save(scores, benchmark=np.repeat([f"t{n}" for n in range(30)], 30))
    run("rank", path, "--pairs", "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 300_000


def test_markdown_folds_a_suites_details(run, suite):
    visible_text, folded = run("compare", suite, "--by", "cluster", "--markdown").stdout.split(
        "<details>"
    )
    assert "| Average |" in visible_text and "/law |" in visible_text
    assert "A won" in folded and "A won" not in visible_text


def test_methods_are_shown_on_request(run, scores):
    pair = ("compare", scores, "--a", "new", "--b", "old")
    assert "Not used" not in run(*pair).stdout and "Not used" in run(*pair, "--verbose").stdout


def test_latex_escapes_names_and_marks_the_best(run, suite):
    text = run("rank", suite, "--latex").stdout
    assert r"\textless{}b\textgreater{}new\_1 \& 50\% \textbackslash{}input\{x\} \$y\$" in text
    assert all(mark in text for mark in (r"\toprule", r"\bottomrule", r"\textbf{"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("verb", ["rank", "compare"])
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(run, suite, tmp_path, verb, packages):
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "t.tex").write_text(
        f"{start}\n{run(verb, suite, '--latex').stdout}\\end{{document}}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    assert "graphicx" not in packages or "Overfull" not in (tmp_path / "t.log").read_text()


@pytest.mark.parametrize("verb", ["rank", "compare"])
def test_a_forest_plot_as_pdf_has_no_type_3_font(run, suite, tmp_path, verb):
    run(verb, suite, "--figure", tmp_path / "forest.pdf")
    kinds = set(re.findall(rb"/Subtype /(\w+)", (tmp_path / "forest.pdf").read_bytes()))
    assert b"CIDFontType2" in kinds and b"Type3" not in kinds


def test_a_loss_is_ranked_the_right_way_round(run, tmp_path):
    rows = "".join(
        f"{m},{n},{base + n / 100}\n" for m, base in [("a", 0.2), ("b", 0.4)] for n in range(30)
    )
    (tmp_path / "t.csv").write_text("model,id,val_loss\n" + rows)
    read = (tmp_path / "t.csv", "--metric", "val_loss")
    assert json.loads(run("rank", *read, "--json").stdout)["could_be_best"] == ["a"]
    assert json.loads(run("redraw", *read, "--json").stdout)["curve"][0]["first"] == 1
    assert "%" not in run("rank", *read).stdout.replace("95% ", "")
    run("compare", *read, "--a", "b", "--fail-if-worse", status=1)
    run("compare", *read, "--a", "b", "--fail-if-worse", "--higher-is-better")
    (tmp_path / "t.csv").write_text("model,id,val_loss\n" + rows + "a,30,0.5\n")
    assert "0 cannot stand for wrong" in run("rank", *read, "--missing", "wrong", status=2).stderr


def test_gap(run):
    matches = json.loads(run("gap", "71.8%", "70.0%", "--questions", 2000, "--json").stdout)
    assert (matches["gap"], matches["shown"]) == (pytest.approx(0.018), None)
    assert "--questions" in run("gap", "71.8%", "70.0%", status=2).stderr
