"""Tracing which statistical functions computed a figure."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sys import monitoring
from types import CodeType

from analysis.paths import PACKAGE

# The functions that a reviewer would check, by the name of their method.
_METHODS = {
    "stats/intervals.py:compute_wilson_interval": "Wilson interval",
    "stats/intervals.py:compute_korn_graubard_interval": "Korn-Graubard interval",
    "stats/intervals.py:compute_normal_half_width": "Normal interval",
    "stats/mcnemar.py:compute_exact_pvalue": "McNemar's exact test",
    "stats/melded.py:compute_melded_interval": "Melded interval for a gap",
    "stats/alternatives.py:combine_score_intervals": "Newcombe's unpaired interval",
    "stats/paired_t.py:compute_t_pvalue": "Paired t test",
    "stats/variance.py:estimate_cluster_variance": "Clustered standard error",
    "stats/variance.py:estimate_stratified_variance": "Stratified standard error",
    "stats/shared_questions.py:compute_design_effect": "Design effect of shared questions",
    "stats/variance_components.py:estimate_run_variance": "Runs as a random effect",
    "stats/multitest.py:adjust_holm": "Holm's adjustment",
    "stats/ranks.py:compute_rank_ranges": "Rank ranges",
    "stats/bootstrap.py:bootstrap_ranks": "Bootstrap re-draws",
    "stats/rank_reversal.py:compute_score_distribution": "Binomial distribution of a score",
    "stats/rank_reversal.py:compute_reversal_probability": "Exact chance of an upset",
    "stats/power.py:compute_mcnemar_power": "Exact power of McNemar's test",
    "stats/power.py:compute_t_power": "Power of the t test",
    "stats/sequential.py:compute_anytime_pvalue": "Anytime test",
    "stats/elimination.py:replay_race": "Race by e-values",
    "stats/betting.py:compute_lower_bound": "Confidence sequence",
    "stats/selection_bias.py:compute_leader_interval": "Selection-adjusted interval",
    "stats/multitest.py:select_significant_sign_tests": "Discrete Bonferroni test",
    "stats/totals.py:compute_lead_pvalue": "Range of p for two totals",
    "stats/unbounded.py:compute_unbounded_interval": "Gamma interval for a mean cost",
    "stats/cost.py:find_pareto_frontier": "Pareto frontier",
    "stats/prediction_powered.py:estimate_prediction_powered": "Prediction-powered estimate",
    "studies/protocols.py:compute_letter_distributions": "Shares of each letter",
    "studies/quoted.py:tabulate_lead_survival": "Chance that a lead survives",
    "studies/quoted.py:infer_discordance_range": "Disagreements behind a p-value",
    "studies/known_answer.py:sample_correct_counts": "Samples without replacement",
}
METHODS = {f"analysis/{location}": name for location, name in _METHODS.items()}
# The public functions that choose among those methods.
VERBS = (
    "analysis/tables/verbs.py:rank",
    "analysis/tables/verbs.py:compare",
    "analysis/tables/planning.py:plan",
    "analysis/tables/redraws.py:redraw",
    "analysis/tables/upsets.py:upset",
    "analysis/published/__init__.py:gap",
)
_TOOL_ID = 4  # one that `sys.monitoring` reserves for no kind of tool


@contextmanager
def trace_methods() -> Iterator[list[str]]:
    """Yield a list that, after the block, has each of `VERBS` and `METHODS` that ran.

    Unlike a list written by hand, a traced one cannot disagree with the code.
    """
    executed_locations: set[str] = set()
    method_locations: list[str] = []

    def record_call(code: CodeType, _offset: int) -> object:
        if code.co_filename.startswith(f"{PACKAGE}{os.sep}"):
            executed_locations.add(locate_code(code))
        return monitoring.DISABLE  # later calls of this function run at full speed

    monitoring.use_tool_id(_TOOL_ID, __name__)
    monitoring.register_callback(_TOOL_ID, monitoring.events.PY_START, record_call)
    monitoring.restart_events()
    monitoring.set_events(_TOOL_ID, monitoring.events.PY_START)
    try:
        yield method_locations
    finally:
        monitoring.set_events(_TOOL_ID, monitoring.events.NO_EVENTS)
        monitoring.free_tool_id(_TOOL_ID)
    method_locations += [name for name in (*VERBS, *METHODS) if name in executed_locations]


def locate_code(code: CodeType) -> str:
    """Return `file:function` for `code`, with the file relative to a checkout's root."""
    file = Path(code.co_filename).relative_to(PACKAGE.parent).as_posix()
    return f"{file}:{code.co_qualname}"
