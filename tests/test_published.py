import pytest
from scipy import stats

from analysis import InputError, gap
from tests.score_spellings import SPELLINGS

CARD = """| Benchmark | Shots | Questions | Ours | Theirs |
|---|---|---|---|---|
| MMLU | 5 | 14,042 | **86.0** | 85.4 |
| AIME | 0 | 30 | 71.8 | 70.0 |
| MATH | 4 | 5,000 | 68.0 | 60.1 |
| GPQA | 0 | 198 | 46.5 | - |
| Average | | | 68.1 | 71.8 |
"""


@pytest.mark.parametrize(
    "scores", [("71.8%", "70.0%"), (0.718, 0.7), ("71.8", "70"), ("1,436/2,000", "1400/2000")]
)
def test_the_reference_values(scores):
    result = gap(*scores, questions=2000)
    assert (result.p_low, result.p_high) == pytest.approx((2 * 0.5**36, 0.304952), rel=1e-5)
    assert result.p_independent == pytest.approx(
        stats.chi2_contingency([[1436, 564], [1400, 600]], correction=False).pvalue
    )
    assert (result.shown, result.most_disagreements, result.impossible) == (None, 318, ())


@pytest.mark.parametrize(("a", "b", "size", "expected"), SPELLINGS)
def test_spellings(a, b, size, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            gap(a, b, questions=size)
    else:
        result = gap(a, b, questions=size)
        assert (result.right_a, result.right_b, result.questions) == expected


def test_every_overlap_is_within_the_range():
    for low in range(0, 31, 3):
        for high in range(low, 31, 2):
            result = gap(f"{low}/30", f"{high}/30")
            splits = [(high - both, low - both) for both in range(max(0, high + low - 30), low + 1)]
            p = [stats.binomtest(w, w + lost).pvalue if w + lost else 1 for w, lost in splits]
            assert (result.p_low, result.p_high) == pytest.approx((min(p), max(p)))
            assert result.shown == (True if max(p) < 0.05 else None if min(p) < 0.05 else False)
            shown = [
                sum(split)
                for split, model_scores in zip(splits, p, strict=True)
                if model_scores < 0.05
            ]
            assert result.most_disagreements == max(shown, default=None)


def test_a_score_that_the_size_cannot_give():
    assert gap("71.8%", "70.0%", questions=30).impossible == ("71.8%",)
    assert gap("73.3%", "70%", questions=30).impossible == ()


def test_a_model_card(tmp_path):
    (tmp_path / "card.md").write_text(CARD)
    result = gap(tmp_path / "card.md")
    assert {task: model_scores.shown for task, model_scores in result.tasks} == {
        "MMLU": None,
        "AIME": False,
        "MATH": True,
    }
    assert "Check the size of AIME" in result.verdict and result.left_out == ("GPQA",)
    assert gap(tmp_path / "card.md", a="theirs").tasks[2][1].gap == pytest.approx(-0.079)
    (tmp_path / "card.md").write_text(CARD.replace("Questions", "Other"))
    with pytest.raises(InputError, match="column named questions"):
        gap(tmp_path / "card.md", a="Ours", b="Theirs")


def test_one_rows_percentages_do_not_decide_anothers_unit(tmp_path):
    def card(first):
        (tmp_path / "card.csv").write_text(f"task,questions,a,b\nx,9000,{first}\ny,1000,0.90,0.60")
        return tmp_path / "card.csv"

    with pytest.raises(InputError, match=r"0\.90 could be a fraction or a percentage"):
        gap(card("71.8,70.0"))
    assert gap(card("71.8%,70.0%")).tasks[1][1].gap == pytest.approx(0.3)
    assert gap(card("71.8,70.0"), percent=True).tasks[1][1].gap == pytest.approx(0.003)


@pytest.mark.parametrize(
    ("scores", "options", "cause"),
    [
        (("71.8", "0.7"), {"questions": 2000}, "fraction or a percentage"),
        (("1", "71.8"), {"questions": 2000}, "fraction or a percentage"),
        (("72", "70"), {"questions": 100}, "1436/2000 for a count"),
        (("71.8%", "70%"), {}, "number of `questions`"),
        (("high", "70%"), {"questions": 9}, "not a score"),
        (("3/10", "4/12"), {}, "both be out of 10"),
        (("0.5", "0.4"), {"questions": 0}, "whole number"),
        (("0.5", "0.4", "0.3"), {"questions": 9}, "two scores"),
    ],
)
def test_bad_input(scores, options, cause):
    with pytest.raises(InputError, match=cause):
        gap(*scores, **options)
