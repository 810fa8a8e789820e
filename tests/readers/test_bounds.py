import numpy as np
import pandas as pd
import pytest

from analysis import InputError, load, rank


@pytest.fixture
def rubric(tmp_path):
    path = tmp_path / "rubric.csv"
    path.write_text("question,strong,weak\nq1,2,1\nq2,2,0\nq3,1,1\n")
    return path


def test_explicit_bounds_resolve_mixed_scales(rubric):
    with pytest.raises(InputError, match="bounds="):
        load(rubric)
    leaderboard = rank(load(rubric, bounds="0,2"))
    assert list(leaderboard.table["score"]) == pytest.approx([5 / 3, 2 / 3])
    assert leaderboard.table["high"].max() <= 2
    assert "on a scale from 0 to 2" in leaderboard.method


def test_interval_can_exceed_maximum_observed_score():
    assert rank(load([[7] * 20])).table["high"][0] > 7


@pytest.mark.parametrize("bounds", ["2", "low,high", "0,1", "1,inf", "nan,2"])
def test_invalid_bounds_raise(rubric, bounds):
    with pytest.raises(InputError, match="bounds"):
        load(rubric, bounds=bounds)


def load_costs(costs, **options):
    rows = [
        {"model": model, "question": f"q{index}", "cost": cost}
        for model, model_costs in costs.items()
        for index, cost in enumerate(model_costs)
    ]
    return load(pd.DataFrame(rows), metric="cost", **options)


CHEAP_COSTS = np.random.default_rng(0).lognormal(-3.6, 0.5, 60)  # about 3 cents
EXPENSIVE_COSTS = np.random.default_rng(1).lognormal(0, 0.5, 60)


@pytest.mark.parametrize("factor", [1e-4, 7, 100, 1e6])
def test_ranked_cost_interval_scales_with_unit(factor):
    costs = {"cheap": CHEAP_COSTS, "expensive": EXPENSIVE_COSTS}
    expected = rank(load_costs(costs)).table[["low", "high"]] * factor
    scaled = {model: values * factor for model, values in costs.items()}
    actual = rank(load_costs(scaled)).table[["low", "high"]]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-9)


def test_ranked_cost_interval_ignores_other_models():
    alone = rank(load_costs({"cheap": CHEAP_COSTS})).table.iloc[0]
    both = load_costs({"cheap": CHEAP_COSTS, "expensive": EXPENSIVE_COSTS})
    together = rank(both).table.iloc[0]
    assert [together.low, together.high] == pytest.approx([alone.low, alone.high])
    assert together.high - together.low < 1.5 * 2 * 2.0 * together.se  # t is 2.0


def test_stated_bounds_keep_cost_on_its_scale():
    assert load_costs({"cheap": CHEAP_COSTS}).select(["cheap"]).is_unbounded
    assert not load_costs({"cheap": CHEAP_COSTS}, bounds="0,3").is_unbounded
