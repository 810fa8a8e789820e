import io
from itertools import combinations, pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from analysis import InputError, Results, rank, redraw
from analysis.data.names import shorten_names
from analysis.figures.colors import FOREGROUND, apply_dark_theme
from analysis.figures.gaps import plot_gaps, plot_p_values
from analysis.figures.leaderboard import plot_leaderboard
from analysis.figures.palette import MODEL_COLORS, assign_model_colors
from analysis.figures.redraws import plot_redraws
from analysis.figures.style import save_figure


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def simulate_results(names, question_count=600):
    accuracies = np.linspace(0.8, 0.3, len(names))[:, None]
    return Results(
        np.random.default_rng(0).random((len(names), question_count)) < accuracies, names
    )


def render_svg(ax):
    text = io.StringIO()
    save_figure(ax.figure, text, format="svg")
    return text.getvalue()


def test_leaderboard_row_has_its_score_interval_and_color():
    table = pd.DataFrame(
        {"model": ["b", "a"], "score": [0.7, 0.4], "low": [0.6, 0.1], "high": [0.9, 0.5]}
    )
    ax = plot_leaderboard(table, chance=0.25, ax=Figure().add_subplot())
    bars, markers = ax.collections
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert ax.yaxis_inverted()
    assert markers.get_offsets().tolist() == [[0.7, 0], [0.4, 1]]
    assert [bar[:, 0].tolist() for bar in bars.get_segments()] == [[0.6, 0.9], [0.1, 0.5]]
    assert list(map(to_hex, bars.get_colors())) == list(assign_model_colors("ba").values())
    assert (bars.get_colors()[:, 3] == 1).all()  # the palette has its contrast only if opaque
    assert list(ax.lines[0].get_xdata()) == [0.25, 0.25]


def test_pvalues_are_drawn_in_their_pairs_squares():
    pairs = pd.DataFrame(
        {"a": list("xxy"), "b": list("yzz"), "p_holm": [0.3, 0.001, 0.047], "different": [0, 1, 1]}
    )
    ax = plot_p_values(pairs, list("xyz"))
    annotations = {text.get_position(): text.get_text() for text in ax.texts}
    assert annotations == {(0, 0): ".30", (0, 1): "<.01", (1, 1): ".047"}
    significant_path = ax.patches[0].get_path()
    assert [significant_path.contains_point(cell) for cell in annotations] == [False, True, True]


def test_redraw_curves_match_table_and_mark_only_sizes_in_range():
    curve = redraw(simulate_results(list("abc"), 200), draws=50).curve
    ax = plot_redraws(curve)
    assert list(ax.lines[0].get_ydata()) == list(curve["first"])
    assert list(ax.lines[1].get_ydata()) == list(curve["top3_order"])
    assert [text.get_text() for text in ax.texts] == ["AIME\nhas 30", "HumanEval\nhas 164"]


@pytest.mark.parametrize("width", [3.6, 7])
@pytest.mark.parametrize("model_count", [2, 50])
def test_labels_do_not_overlap_or_overflow(model_count, width):
    names = [f"simulated-model-with-a-long-name-{index}-instruct" for index in range(model_count)]
    leaderboard = rank(simulate_results(names))
    with mpl.rc_context({"figure.figsize": (width, 3)}):
        all_axes = [
            plot_leaderboard(leaderboard.table),
            plot_p_values(leaderboard.pairs, list(leaderboard.table["model"])),
            plot_gaps(leaderboard.pairs.head(8)),
        ]
    for ax in all_axes:
        ax.figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))
        assert min(box.x0 for box in boxes) >= 0
        assert ax.get_position().width > 0.3


def test_model_names_are_not_parsed_as_markup():
    names = ["$x^{2$ and $y$", "<b>&amp;", "\\frac{", "模型", "bell\x07"]
    svg = ElementTree.fromstring(render_svg(plot_leaderboard(rank(simulate_results(names)).table)))
    assert {*names[:4], "bell"} <= {text.strip() for text in svg.itertext()}


def test_short_names_drop_only_a_publisher_and_stay_distinct():
    assert list(shorten_names(["org/a", "Coder 480B/A35B"]).values()) == ["a", "Coder 480B/A35B"]
    assert list(shorten_names(["one/a", "two/a"]).values()) == ["one/a", "two/a"]


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_saved_figure_is_deterministic(suffix, tmp_path):
    table = rank(simulate_results(list("ab"))).table
    for name in "12":
        save_figure(plot_leaderboard(table).figure, tmp_path / f"{name}.{suffix}")
    assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"2.{suffix}").read_bytes()


def test_unknown_format_raises(tmp_path):
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        save_figure(Figure(), tmp_path / "figure.docx")


def test_dark_theme_changes_foreground_but_not_model_colors_or_names():
    dark = apply_dark_theme(
        render_svg(plot_leaderboard(rank(simulate_results([FOREGROUND, "b"])).table))
    )
    assert f"fill: {FOREGROUND}" not in dark
    assert f">{FOREGROUND}<" in dark
    assert f"stroke: {MODEL_COLORS[0]}" in dark


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION_MATRICES = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("vision", VISION_MATRICES)
def test_model_colors_are_distinguishable_with_color_blindness(vision):
    rgb = np.array([to_rgb(color) for color in MODEL_COLORS])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array([[0.412, 0.358, 0.180], [0.213, 0.715, 0.072], [0.019, 0.119, 0.950]])
    perceived = np.clip(linear @ np.transpose(VISION_MATRICES[vision]), 0, 1)
    x, y, z = np.cbrt(perceived @ to_xyz.T / to_xyz.sum(axis=1)).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    # A CIE76 distance of about 2 is just noticeable; 15 is obvious.
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 15
