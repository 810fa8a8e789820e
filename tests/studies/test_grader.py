import numpy as np
import pandas as pd
import pytest

import analysis
from analysis.paths import DATA
from analysis.studies import grader as study

DIRECTORY = DATA / "public" / "graders"


@pytest.fixture(scope="module")
def grades():
    return study.expand_grades(pd.read_csv(DIRECTORY / "patterns.csv"))


def test_patterns_count_the_reference_data(shared_data):
    reference = pd.read_csv(shared_data / "structured" / "labels" / "nq301.csv")
    expected = study.count_grade_patterns(reference)
    pd.testing.assert_frame_equal(
        pd.read_csv(DIRECTORY / "patterns.csv"), expected, check_dtype=False
    )


def test_gaps_match_the_reference_values(grades):
    gaps = [
        study.compare_under_grader(grades[g], *study.PAIR)["gap"] for g in ("exact_match", "human")
    ]
    assert gaps == pytest.approx([0.1196, -0.1478], abs=5e-5)


def test_stored_corrections_are_those_of_the_current_estimator(grades):
    stored = pd.read_csv(DIRECTORY / "corrections.csv").query("grader == 'gpt4' and draw == 3")
    actual = pd.DataFrame(study.iterate_corrections(grades, "gpt4", 3))
    pd.testing.assert_frame_equal(actual, stored.reset_index(drop=True), atol=1e-7)


def test_correction_covers_and_saves_labels_on_real_data(grades):
    measured = study.measure_correction(grades, "gpt4", 60, repetition_count=200)
    assert measured["coverage"] > 0.95 and measured["worth"] > 1.4
    assert measured["power"] > measured["plain_power"]


def test_people_reverse_exact_match_through_the_public_interface(shared_data):
    path = shared_data / "structured" / "labels" / "nq301.csv"
    results = analysis.load(path, metric="exact_match", labels="human")
    result = analysis.compare(results, *study.PAIR)
    assert result.labels.uncorrected["low"] > 0 > result.high
    assert result.low < -0.1478 < result.high
    assert np.isclose(result.labels.uncorrected["gap"], 0.1196, atol=5e-5)
