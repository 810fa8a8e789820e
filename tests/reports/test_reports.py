import csv
import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from analysis import Results, compare, plan, rank, redraw, upset
from analysis.data.results import Source
from analysis.reports.document import IntervalColumn
from analysis.reports.renderers.csv import render_csv
from analysis.reports.renderers.markdown import escape_markdown
from analysis.reports.renderers.terminal import draw_intervals, render_terminal
from analysis.reports.renderers.text import escape_unprintable

SPECIAL_NAMES = [
    "<img src=x onerror=alert(1)>",
    "[bold]a|b[/bold](x) `c` \\",
    "=1+1 $x$ {y} &amp;",
    "\x1b[2J\x07\r\n\u202eevil",
]
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def create_results(names, **options):
    """Simulated: each model gets 20 fewer of 100 questions right than the one before."""
    correct = 90 - 20 * np.arange(len(names))
    return Results(np.arange(100) < correct[:, None], names, **options)


def render_plain_text(table, width=80):
    """Return the report after its summary."""
    text = render_terminal(table.to_report(), width).partition("\n\n")[2]
    return re.sub(r"\x1b\[[012]m", "", text)


def parse_html(html):
    return ElementTree.fromstring(f"<div>{html}</div>")


def list_first_cells(tree):
    return ["".join(row[0].itertext()) for row in tree.find(".//tbody")]


def test_bars_are_drawn_to_scale_and_show_whether_they_hold_zero():
    column = IntervalColumn([(-2, 1, 4), (2, 5, 8)], (-2, 8), ("-2", "+8"), has_zero_line=True)
    assert draw_intervals(column, 11) == [
        "-2       +8",
        "├─┼●──┤    ",
        "  │ ├──●──┤",
    ]


def test_the_terminal_names_the_source_and_gives_each_model_a_row():
    source = Source("lm-eval", "gsm8k", "exact_match", "strict-match", "all 100 questions")
    text = render_plain_text(rank(create_results(["big", "small"], source=source)))
    assert (
        "Source: lm-eval; task: gsm8k; metric: exact_match; filter: strict-match; "
        "denominator: all 100 questions"
    ) in " ".join(text.split())
    assert re.search(r"^big +1 +90.0%† +82.6 to 94.5 +├─+●─+┤$", text, re.MULTILINE)


@pytest.mark.parametrize("width", [60, 80, 110])
@pytest.mark.parametrize("long_names", [["模型" * 6], ["org/" + "x" * 50], ["y" * 55, "z" * 55]])
def test_the_terminal_fits_its_width_and_never_cuts_a_name(width, long_names):
    names = [*long_names, "a", "b", "c"]
    text = render_plain_text(rank(create_results(names, clusters=np.arange(100) % 9)), width)
    tables = text.partition("† marks")[0]
    assert max(map(cell_len, tables.splitlines())) <= width
    assert all(any(line.startswith(name) for line in text.splitlines()) for name in names)
    assert len({cell_len(match) for match in re.findall(r".*\d%(?=[† ]+[\d.]+ to)", text)}) == 1
    assert "By cluster" in text


def test_tiers_divide_the_terminal_table_and_are_a_column_elsewhere():
    leaderboard = rank(Results(np.arange(100) < np.array([[90], [89], [10]]), "abc"))
    starts = [line.split("  ")[0] for line in render_plain_text(leaderboard).splitlines()[4:9]]
    assert starts == ["-- tier 1", "a", "b", "-- tier 2", "c"]
    assert "| c | 2 | 3 | 10.0% |" in leaderboard.to_markdown()


def test_repeats_show_how_much_of_the_variance_is_sampling():
    samples = np.array([[[1, 0]] * 10, [[1, 1]] * 5 + [[0, 0]] * 5], float)
    text = render_plain_text(rank(Results(samples, ["coin", "steady"])))
    assert re.search(r"^coin .* 100% ", text, re.MULTILINE)
    assert re.search(r"^steady .* 0% ", text, re.MULTILINE)


def test_names_stay_text_in_the_terminal_markdown_and_html():
    results = create_results(
        SPECIAL_NAMES, source=Source(task=SPECIAL_NAMES[0], notes=tuple(SPECIAL_NAMES))
    )
    leaderboard, escaped_names = rank(results), list(map(escape_unprintable, SPECIAL_NAMES))
    assert escaped_names[3] == r"\x1b[2J\x07\r\n\u202eevil"
    assert all(name in render_plain_text(leaderboard) for name in escaped_names)
    assert list_first_cells(parse_html(leaderboard._repr_html_())) == escaped_names
    assert list_first_cells(parse_html(GITHUB.render(leaderboard.to_markdown()))) == escaped_names
    for table in (
        leaderboard,
        compare(results, SPECIAL_NAMES[3], SPECIAL_NAMES[0]),
        redraw(results, draws=10),
    ):
        assert render_plain_text(table).replace("\n", "").isprintable()
        for html in (table._repr_html_(), GITHUB.render(table.to_markdown())):
            assert not {node.tag for node in parse_html(html).iter()} & {"img", "a", "em"}
            assert f"Note: {SPECIAL_NAMES[0]}" in "".join(parse_html(html).itertext())


@given(st.text("ab1 \\`*_[]()<>|~$&#@:!-+=./;", min_size=1).filter(str.strip))
@example("1. a")
@example("__init__")
def test_escaped_markdown_renders_as_itself(text):
    (paragraph,) = parse_html(GITHUB.render(escape_markdown(text)))
    assert (paragraph.tag, len(paragraph)) == ("p", 0)
    assert paragraph.text.replace("\N{WORD JOINER}", "") == text.strip()


@pytest.mark.parametrize("trigger", ["@team", "#12", ":tada", "://", "www."])
def test_markdown_pings_nobody_and_links_nothing(trigger):
    assert trigger not in escape_markdown("@team #12 :tada: https://www.example.org")


def test_notebooks_show_every_verbs_verdict():
    results = create_results("abc")
    tables = rank(results), compare(results, "a", "b"), redraw(results, draws=10)
    for table in (*tables, upset(100, 0.7, 0.73), plan(gap=0.2)):
        assert [node.text for node in parse_html(table._repr_html_())[0][:3]] == table.summary


def test_csv_disarms_formulas_and_leaves_numbers_alone():
    texts = ["=A1", " +1", "-x", "@SUM(A1)", "\t=1", 'a,"b"']
    frame = pd.DataFrame({"=model": texts, "gap": -0.25})
    rows = list(csv.reader(io.StringIO(render_csv(frame))))
    assert [row[0] for row in rows] == [
        "'=model",
        "'=A1",
        "' +1",
        "'-x",
        "'@SUM(A1)",
        r"\t=1",
        'a,"b"',
    ]
    assert {row[1] for row in rows[1:]} == {"-0.25"}
    assert frame["=model"].tolist() == texts
