import numpy as np
import pytest

from analysis import Results, rank
from analysis.data.side_columns import SideColumns


@pytest.mark.parametrize(("valid_count", "is_flagged"), [(795, True), (700, False)])
def test_model_below_the_runner_up_is_flagged_only_if_it_could_be_best(valid_count, is_flagged):
    """Simulated: the third model would get `valid_count` right, but its first 300 are unparsed."""
    questions = np.arange(1000)
    scores = questions < np.array([[800], [780], [valid_count]])
    failed_mask = np.outer([0, 0, 1], questions < 300).astype(bool)
    side = SideColumns(
        failure_counts=failed_mask[..., np.newaxis] * [1, 0, 0, 0],
        recorded_failures=("unparsed",),
        failure_rates=failed_mask,
        failed_scores=np.where(failed_mask, 0, np.nan),
    )
    results = Results(scores & ~failed_mask, ["first", "second", "third"], side=side)
    assert ("third's 300 unparsed answers" in rank(results).summary[2]) == is_flagged
    assert rank(results.select(["first", "third"])).failure_impact.model == "third"
