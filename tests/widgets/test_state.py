import base64
import json
import zlib

import numpy as np
import pytest

from analysis import InputError, Results, compare
from analysis.data.results import Source
from analysis.tables.wording import format_pvalue_clause
from analysis.widgets.explorer import SLIDER_VALUES, UpsetExplorer
from analysis.widgets.quantization import MAX_CODEBOOK_SIZE, quantize_scores
from analysis.widgets.reshuffle import Reshuffle


def measure_state_bytes(widget):
    return len(json.dumps(widget.get_state()))


def decode_payload(widget):
    return json.loads(zlib.decompress(base64.b64decode(widget.packed)))


def test_explorer_state_is_small_and_offers_common_benchmark_sizes():
    assert measure_state_bytes(UpsetExplorer()) < 50_000
    assert {30, 100, 164, 500, 1000, 2000, 10_000, 14_042} <= set(SLIDER_VALUES["questions"])


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"questions": 1_000_001}, "1,000,000"),
        ({"accuracy": 70}, "`accuracy`"),
        ({"accuracy": 0.99}, r"`accuracy \+ gap`"),
        ({"gap": 0.2, "correlation": 0.75}, "possible range is -0.218 to 0.509"),
    ],
)
def test_explorer_rejects_settings_outside_its_limits(traits, message):
    with pytest.raises(InputError, match=message):
        UpsetExplorer(**traits)


def test_explorer_validates_a_front_end_update_as_a_whole():
    explorer = UpsetExplorer()
    explorer.set_state({"accuracy": 0.99, "gap": -0.5})  # 0.99 with the old gap is invalid
    assert (explorer.accuracy, explorer.gap) == (0.99, -0.5)


def test_invalid_trait_value_raises_and_lists_choices():
    with pytest.raises(InputError, match="b must be one of 0, 1"):
        Reshuffle(Results([[1, 0], [0, 0]])).b = 2


@pytest.mark.parametrize(
    ("score_type", "expected_count"), [("binary", 50), ("eighths", 25), ("continuous", 8)]
)
def test_large_leaderboard_is_truncated_to_fit_a_page_with_a_note(score_type, expected_count):
    uniforms = np.random.default_rng(0).random((100, 14_042))
    scores = {
        "binary": uniforms < 0.5,
        "eighths": (uniforms * 8).round() / 8,
        "continuous": uniforms,
    }[score_type]
    results = Results(scores)
    widget = Reshuffle(results)
    assert measure_state_bytes(widget) < 330_000
    expected_scores = np.sort(scores.mean(axis=1))[::-1][:expected_count]
    assert [model["score"] for model in decode_payload(widget)["models"]] == pytest.approx(
        expected_scores
    )
    assert decode_payload(widget)["note"] == f"Only the top {expected_count} of 100 take part."
    assert "all 4,950 pairs" in decode_payload(widget)["conclusions"][1]


def test_quantization_error_is_small_despite_an_outlier():
    scores = np.random.default_rng(0).random((2, 10_000))
    scores[0, 0] = 1e9
    codebook, codes = quantize_scores(scores)
    assert len(codebook) <= MAX_CODEBOOK_SIZE
    assert np.abs(codebook[codes] - scores).max() < 1e-3


def test_cluster_option_applies_to_pair_tests():
    scores = [[1] * 30 + [0] * 10, [0] * 20 + [1] * 10 + [0] * 10]
    results = Results(scores, "ab", clusters=np.repeat(range(4), 10))
    label = decode_payload(Reshuffle(results, cluster=True))["pairs"]["0,1"]["pvalueLabel"]
    assert label == format_pvalue_clause(compare(results, "a", "b", cluster=True).p) != "p < 0.001"


def test_reshuffle_averages_as_the_tool_does_by_default():
    source = Source(task="quiz", macro_averaged_tasks=("quiz",))
    results = Results([[1, 1, 1, 0], [0, 0, 0, 0]], clusters="xxxy", source=source)
    payload = decode_payload(Reshuffle(results))
    assert payload["models"][0]["score"] == 0.5
    assert [stratum["weight"] for stratum in payload["strata"]] == [0.5, 0.5]


def test_payload_is_deterministic():
    scores = np.random.default_rng(0).random((3, 200)) < 0.5
    assert Reshuffle(Results(scores)).packed == Reshuffle(Results(scores)).packed
