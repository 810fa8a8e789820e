"""A leaderboard that the reader resamples, with the test for any pair of its models."""

from typing import Any

import numpy as np
import traitlets

from analysis.data.results import Results
from analysis.data.suite import Suite
from analysis.figures.palette import assign_model_colors
from analysis.stats.bootstrap import Stratum
from analysis.stats.decisions import is_significant
from analysis.tables import validation, wording
from analysis.tables.context import AnalysisContext
from analysis.tables.leaderboard import Leaderboard
from analysis.tables.redraws import Redraws, redraw
from analysis.tables.verbs import rank
from analysis.widgets.base import Widget, bundle_sources, encode_payload, validate_choice
from analysis.widgets.quantization import count_code_bits, encode_bit_planes, quantize_scores

MAX_MODELS = 50
MAX_SCORE_BITS = 1_410_000  # about 240 kB in a page
DEFAULT_SAMPLE_SIZE = 100
AXIS_STANDARD_ERRORS = 3.2  # the axis covers 99.9% of a model's resampled scores


class Reshuffle(Widget):
    """Re-draw the questions, watch the order change and the crowns add up, and compare any pair.

    The best 50 models take part, or fewer (but at least two) if their scores would not fit in a
    page: at 14,042 questions, 50 with right or wrong answers and 8 with continuous scores. The
    widget says when some are left out, and its tests still allow for every pair.

    Args:
        results: The models' scores, from `load` or `Results`.
        size: How many questions to draw at first; one of `sizes`, by default 100 or the nearest.
        cluster: Draw whole clusters, and test pairs with them as the random draw.
        average: "questions", or "subjects" to weight every cluster equally. By default, as in
            `rank`.

    Attributes:
        models: The models that take part, best first.
        a: With `b`, the pair being compared, as indices into `models`.
    """

    _esm = bundle_sources(
        "base.js", "slider.js", "reshuffle-sampling.js", "reshuffle-pair.js", "reshuffle.js"
    )
    _css = bundle_sources("base.css", "reshuffle.css")

    size = traitlets.Int().tag(sync=True)
    a = traitlets.Int(0).tag(sync=True)
    b = traitlets.Int(0).tag(sync=True)

    def __init__(
        self,
        results: Results | Suite,
        *,
        size: int | None = None,
        cluster: bool = False,
        average: str | None = None,
    ) -> None:
        results = validation.validate_results(results)
        leaderboard = rank(results, cluster=cluster, average=average)
        top_results = _select_top_models(results, leaderboard)
        # Only its design is used: the front end makes the draws, and its tally is the one estimate.
        redraws = redraw(top_results, draws=1, cluster=cluster, average=average)
        payload = _build_payload(
            AnalysisContext(top_results, cluster, average), leaderboard, redraws
        )
        self.models = top_results.models
        self.sizes = redraws.sizes
        if size is None:
            size = min(self.sizes, key=lambda candidate: abs(candidate - DEFAULT_SAMPLE_SIZE))
        super().__init__(packed=encode_payload(payload), size=size, b=min(1, len(self.models) - 1))

    @traitlets.validate("size")
    def _validate_size(self, proposal: dict[str, Any]) -> Any:
        return validate_choice(self.sizes, proposal)

    @traitlets.validate("a", "b")
    def _validate_model_index(self, proposal: dict[str, Any]) -> Any:
        return validate_choice(range(len(self.models)), proposal)


def _select_top_models(results: Results, leaderboard: Leaderboard) -> Results:
    """Return the best models whose scores fit in `MAX_SCORE_BITS`, best first."""
    candidates = results.select(leaderboard.columns["model"][:MAX_MODELS])
    bits_per_score = max(1, count_code_bits(len(np.unique(candidates.scores))))
    bits_per_model = bits_per_score * len(results.questions)
    model_count = max(2, MAX_SCORE_BITS // bits_per_model)
    return candidates.select(candidates.models[:model_count])


def _build_payload(
    context: AnalysisContext, leaderboard: Leaderboard, redraws: Redraws
) -> dict[str, Any]:
    """Return the front end's data. `context` holds the top models of `leaderboard`, best first."""
    results = context.results
    min_score, max_score = results.bounds
    strata = context.build_strata(results.scores)
    codebook, codes = quantize_scores(np.hstack([stratum.scores for stratum in strata]))
    bit_count = count_code_bits(len(codebook))
    colors = assign_model_colors(results.models)
    display_names = leaderboard.source.get_display_names(leaderboard.columns["model"])
    mean_scores = leaderboard.columns["score"][: len(results.models)]
    max_score_label = wording.format_score(max_score, results.bounds)
    _, _, decimal_digits = max_score_label.rstrip("%").partition(".")
    return {
        "questionCount": len(results.questions),
        "isPercent": results.bounds == wording.UNIT_BOUNDS,
        "decimals": len(decimal_digits),
        "tieTolerance": 1e-10 * (max_score - min_score),
        "sign": context.sign,
        "strata": [_serialize_stratum(stratum) for stratum in strata],
        "runCovarianceFactor": _get_run_covariance_factor(context),
        "codebook": codebook.tolist(),
        "models": [
            {
                "name": display_names[model],
                "fullName": model,
                "color": colors[model],
                "score": round(float(score), 12),
                "label": wording.format_score(score, results.bounds),
                "bitPlanes": encode_bit_planes(model_codes, bit_count),
            }
            for model, score, model_codes in zip(results.models, mean_scores, codes, strict=True)
        ],
        "samples": _build_samples(context, strata, redraws.sizes),
        "pairs": _build_pairs(leaderboard, results.models),
        "conclusions": _format_conclusions(leaderboard),
        "note": _format_note(leaderboard, redraws),
    }


def _serialize_stratum(stratum: Stratum) -> dict[str, Any]:
    return {
        "unitCount": stratum.scores.shape[1],
        "weight": stratum.weight,
        "unitSizes": None if stratum.cluster_sizes is None else stratum.cluster_sizes.tolist(),
    }


def _get_run_covariance_factor(context: AnalysisContext) -> list[list[float]] | None:
    run_components = context.evidence.runs
    if not run_components:
        return None
    model_indices = np.arange(len(context.results.models))
    return run_components.compute_covariance_factor(model_indices).round(7).tolist()


def _build_samples(
    context: AnalysisContext, strata: list[Stratum], sizes: tuple[int, ...]
) -> list[dict[str, Any]]:
    """For each sample size: the units to draw per stratum, and the axis limits."""
    results = context.results
    question_count = len(results.questions)
    min_score, max_score = results.bounds
    means = context.evidence.means
    variances = context.evidence.compute_variance(np.arange(len(results.models)))
    standard_deviations = np.sqrt(variances * question_count)
    samples = []
    for size in sizes:
        half_widths = AXIS_STANDARD_ERRORS * standard_deviations / np.sqrt(size)
        half_widths = np.maximum(half_widths, (max_score - min_score) / 1000)
        samples.append(
            {
                "questionCount": size,
                "unitCounts": [
                    stratum.count_sampled_units(size / question_count) for stratum in strata
                ],
                "lowerLimits": np.clip(means - half_widths, min_score, max_score).round(9).tolist(),
                "upperLimits": np.clip(means + half_widths, min_score, max_score).round(9).tolist(),
            }
        )
    return samples


def _build_pairs(leaderboard: Leaderboard, models: tuple[str, ...]) -> dict[str, Any]:
    """Return each pair's test, keyed by "i,j" for the indices i < j into `models`."""
    model_indices = {model: index for index, model in enumerate(models)}
    pairs = leaderboard.pairs[leaderboard.pairs["b"].isin(models)]
    bounds = leaderboard.bounds
    return {
        f"{model_indices[pair.a]},{model_indices[pair.b]}": {
            "discordantCounts": [pair.a_only, pair.b_only],
            "labels": _format_difference(pair.gap, pair.low, pair.high, bounds),
            "reversedLabels": _format_difference(-pair.gap, -pair.high, -pair.low, bounds),
            "interval": [float(f"{value:.3g}") for value in (pair.low, pair.gap, pair.high)],
            "pvalueLabel": wording.format_pvalue_clause(pair.p),
            "conclusionIndex": int(is_significant(pair.p, leaderboard.level)) + pair.different,
        }
        for pair in pairs.itertuples()
    }


def _format_difference(
    difference: float, lower_bound: float, upper_bound: float, bounds: tuple[float, float]
) -> list[str]:
    """Return the labels of a difference and of its interval."""
    interval = (
        f"{wording.format_gap(lower_bound, bounds)} to {wording.format_gap(upper_bound, bounds)}"
    )
    return [wording.format_gap(difference, bounds, unit=True), interval]


def _format_conclusions(leaderboard: Leaderboard) -> list[str]:
    """Return the sentences for: not significant, significant unadjusted, significant adjusted."""
    random_effects = []
    if leaderboard.cluster:
        random_effects.append("clusters of questions")
    if "runs" in leaderboard.columns:
        random_effects.append("runs")
    qualifier = f", allowing for {' and '.join(random_effects)}" if random_effects else ""
    return [
        f"The difference is not significant{qualifier}.",
        f"The difference is significant on its own{qualifier}, but not after correcting for all "
        f"{len(leaderboard.pairs):,} pairs.",
        f"{{better}} is significantly better{qualifier}.",
    ]


def _format_note(leaderboard: Leaderboard, redraws: Redraws) -> str:
    sentences = []
    if leaderboard.cluster:
        sentences.append("Each draw takes whole clusters.")
    if redraws.runs:
        sentences.append("Runs are drawn again too.")
    model_count = len(leaderboard.columns["model"])
    if len(redraws.models) < model_count:
        sentences.append(f"Only the top {len(redraws.models)} of {model_count:,} take part.")
    return " ".join(sentences)
