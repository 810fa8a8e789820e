"""The committed study meets its targets, and a quick run shows that the current code does too."""

import numpy as np
import pandas as pd
import papermill
import pytest

from analysis.paths import DATA, ROOT
from analysis.studies.calibration import designs, exact, guarantees, races, real, simulate, study
from analysis.studies.runs import read_ratings, read_seeds
from tests.tables.test_real_leaderboards import mmlu

pytestmark = pytest.mark.slow


def read_table(name, directory=DATA / "calibration"):
    return pd.read_csv(directory / f"{name}.csv")


def assert_calibrated(summary, standard_error_count):
    rows = summary[summary["default"]]
    tolerance = standard_error_count * rows.mc_error
    coverage_mask = rows.measure.str.contains("coverage")
    false_positive_mask = rows.measure.str.contains("false")
    assert coverage_mask.any() and false_positive_mask.any()
    failed_mask = coverage_mask & (rows.value.round(3) + tolerance < 0.94)
    failed_mask |= false_positive_mask & (rows.value - tolerance > 0.055)
    assert not failed_mask.any(), rows[failed_mask].to_string()


@pytest.fixture(scope="module")
def committed_table():
    return read_table("by_accuracy")


@pytest.fixture(scope="module")
def quick_summary():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "EXACT_ACCURACIES", study.ACCURACIES)
        return study.summarize_study(study.run_study(sizes=[15, 500], trial_count=60, seed=1))


def test_the_committed_study_meets_every_target(committed_table):
    summary = read_table("summary")
    expected = study.summarize_study(committed_table)
    pd.testing.assert_frame_equal(summary, expected, atol=2e-5, rtol=1e-4)  # five stored digits
    rows = summary[summary["default"] & (summary.design != "real subjects")]  # 2,000 and more
    assert set(rows.groupby(["design", "measure"]).n.apply(tuple)) == {study.SIZES}
    assert {"power", "gap_width", "gap_coverage"} <= set(rows.measure)
    efficiency = study.compute_relative_efficiency(committed_table)
    pd.testing.assert_frame_equal(read_table("price"), efficiency, atol=2e-3)
    assert set(summary.design) == {*designs.SIMULATED, "real questions", "real subjects"}
    assert_calibrated(summary, standard_error_count=0)


@pytest.mark.parametrize("name", designs.SIMULATED)
def test_the_committed_study_describes_the_current_code(committed_table, name):
    cell = committed_table.query("design == @name and n == 100 and accuracy == 0.7")
    recorded = cell.set_index(["method", "measure"])
    rng = np.random.default_rng(2)
    measurements = simulate.measure_design(designs.SIMULATED[name], 100, 0.7, 8, 200, rng)
    for method, measure, value, error in measurements:
        row = recorded.loc[method, measure]
        if row.basis == "exact" and measure in ("gap_width", "power", "squared_error"):
            continue  # enumerated at another true difference
        # Also checks enumeration against simulation. Rare events may not occur in a short run.
        tolerance = 4 * np.hypot(error, row.mc_error) + (0.003 if "width" in measure else 0.015)
        assert abs(value - row.value) <= tolerance, (method, measure)


def test_the_committed_exact_values_are_reproduced(committed_table):
    recorded = committed_table.query("basis == 'exact' and n == 30 and accuracy == 0.9")
    expected = recorded.set_index(["method", "measure"]).value.to_dict()
    measurements = exact.enumerate_measures(30, 0.9)
    actual = {(method, measure): value for method, measure, value in measurements}
    assert actual == pytest.approx(expected, abs=1e-5)


def test_a_quick_study_with_another_seed_meets_every_target(quick_summary):
    assert_calibrated(quick_summary, standard_error_count=2)


@pytest.mark.parametrize(
    "method", ["normal", "t", "samples as questions", "clusters ignored", "CR1", "bootstrap ranks"]
)
def test_the_quick_study_detects_a_miscalibrated_method(quick_summary, method):
    summary = quick_summary.assign(default=quick_summary.method.isin([method, "default"]))
    with pytest.raises(AssertionError, match=method):
        assert_calibrated(summary, standard_error_count=2)


def test_samples_from_real_results_cover_the_population_means(shared_data):
    design = designs.build_question_sampler(mmlu(shared_data / "public"))
    rows = simulate.measure_design(design, 200, 0.8, 10, 1000, np.random.default_rng(0))
    table = pd.DataFrame(rows, columns=["method", "measure", "value", "mc_error"])
    assert_calibrated(table.assign(design="real", default=table.method == "default"), 1)


def test_the_notebook_writes_the_tables(tmp_path):
    parameters = {"population": "", "out": str(tmp_path), "sizes": [15], "trials": 2}
    notebook = ROOT / "scoring_notebooks/calibration.ipynb"
    papermill.execute_notebook(notebook, tmp_path / "run.ipynb", parameters, progress_bar=False)
    names = "summary", "by_accuracy", "price", "promises", "races", "peeking", "winners_curse"
    for name in (*names, "leader", "gate", "audit", "real"):
        assert list(read_table(name, tmp_path)) == list(read_table(name))


@pytest.mark.parametrize("source", ["committed", "rerun"])
def test_each_stated_probability_is_met(source):
    is_committed = source == "committed"
    table = read_table("promises") if is_committed else guarantees.measure_guarantees(100, 1)
    for row in table.dropna().itertuples():
        standard_error = np.sqrt(row.promised * (1 - row.promised) / row.trials)
        z = (row.value - row.promised) / standard_error
        assert {"about": abs(z), "at most": z, "at least": -z}[row.kind] < 3, row


def test_real_seeds_and_ratings_meet_their_targets():
    rerun = real.measure_real_data(read_seeds(ROOT), read_ratings(ROOT), trial_count=150, seed=1)
    for table, tolerance in (read_table("real"), 0), (rerun, 0.04):
        values = table.set_index(["method", "measure", "data", "size"])["value"].sort_index()
        assert values["default", "false_differences"].max() <= 0.075 + tolerance
        assert values["runs averaged", "false_differences"].max() > 0.8
        assert values["default", "gap_coverage"].min() >= 0.94 - tolerance
        assert (values["t", "power"] - values["default", "power"]).max() < 0.05
        assert values["default", "gate_false_alarms"].max() <= 0.075 + tolerance
        assert (values["default", "gate_power"] - values["Welch alone", "gate_power"]).min() > 0.5


def test_repeated_testing_inflates_only_the_ordinary_test():
    for test_table in read_table("peeking"), races.measure_repeated_tests(1000, 1):
        assert test_table["level_anytime"].max() < 0.05 < 0.25 < test_table["level_ordinary"].max()
        assert test_table["gap_anytime"].max() > 0.95
