"""The formulas of book/manual/statistics.md for one pair, in plain loops and with its symbols.

It imports nothing from `analysis`, so it agrees with the package only if the manual is complete.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from math import exp, inf, isnan, sqrt
from statistics import fmean, median

import numpy as np
from scipy import optimize, stats


@dataclass(frozen=True)
class Question:
    """The two models' scores on one question, with one entry for each run (NaN if absent)."""

    x_runs: tuple[float, ...]
    y_runs: tuple[float, ...]
    benchmark: str = ""
    cluster: int = 0
    id: int = 0

    @property
    def x(self):
        return fmean(score for score in self.x_runs if not isnan(score))

    @property
    def y(self):
        return fmean(score for score in self.y_runs if not isnan(score))


@dataclass(frozen=True)
class Design:
    """The options of one comparison. `weights` has an entry for each benchmark."""

    weights: dict[str, float]
    alpha: float
    average_subjects: bool
    cluster: bool
    paired_runs: bool


@dataclass(frozen=True)
class Moments:
    d: float
    V: float
    T: float
    nu: float
    N: float


@cache
def get_z(alpha):
    return stats.norm.isf(alpha / 2)


@cache
def get_t(alpha, nu):
    return stats.t.isf(alpha / 2, nu)


def group_questions(questions, attribute):
    groups = defaultdict(list)
    for question in questions:
        groups[getattr(question, attribute)].append(question)
    return groups


def list_differences(questions):
    return [q.x - q.y if abs(q.x - q.y) > 1e-12 else 0.0 for q in questions]


def list_scores(questions):
    return [q.x for q in questions]


def compute_range(questions):
    scores = [score for q in questions for score in (q.x, q.y)]
    return max(scores) - min(scores) or abs(scores[0]) or 1


def is_binary(questions):
    x_values, y_values = {q.x for q in questions}, {q.y for q in questions}
    if len(x_values) == len(y_values) == 1 and x_values != y_values:
        return min(x_values | y_values) <= 0
    return len(x_values | y_values) <= 2


def join_intervals(intervals, minimum, maximum):
    bounds = [bound for interval in intervals for bound in interval]
    return max(min(bounds), minimum), min(max(bounds), maximum)


# "The mean and its variance", "Averages of subjects or benchmarks" and "Clusters".
# `list_values` is `list_differences` or `list_scores`.


def estimate_mean(values):
    n, d = len(values), fmean(values)
    nu = max(n - 1, 1)
    e = [(value - d) / sqrt(n * nu) if abs(value - d) > 1e-12 else 0 for value in values]
    return Moments(d, sum(e_i**2 for e_i in e), sum(e_i**3 for e_i in e), nu, n)


def estimate_strata(strata, weights, questions, list_values, min_squares):
    values = list_values(questions)
    sample_variance = estimate_mean(values).V * len(values)
    q = sample_variance
    if list_values is list_differences:
        q = sum(value**2 for value in values) / max(sum(value != 0 for value in values), 1)
    d = variance = third_moment = shortfall = r_sum = r_squares = 0
    for stratum, w, min_square in zip(strata, weights, min_squares, strict=True):
        if stratum.N == 1:
            stratum = replace(stratum, V=sample_variance, nu=sum(other.N for other in strata))
        floor = 3 * max(q, min_square) / (stratum.N * max(stratum.N, 10))
        shortfall = max(shortfall, w**2 * (floor - stratum.V))
        d += w * stratum.d
        variance += w**2 * stratum.V
        third_moment += w**3 * stratum.T
        r_sum += w**2 / stratum.N
        r_squares += (w**2 / stratum.N) ** 2 / stratum.nu
    return Moments(d, variance + shortfall, third_moment, r_sum**2 / r_squares, 1 / r_sum)


def estimate_clusters(clusters, plain, average_subjects):
    count, n = len(clusters), sum(map(len, clusters))
    overall = sum(map(sum, clusters)) / n
    within_squares = between_squares = 0
    for cluster in clusters:
        within_squares += sum((value - fmean(cluster)) ** 2 for value in cluster)
        between_squares += len(cluster) * (fmean(cluster) - overall) ** 2
    s2 = within_squares / max(n - count, 1)
    tau2 = (between_squares - (count - 1) * s2) / (n - sum(len(c) ** 2 for c in clusters) / n)
    cr2 = third_moment = random_effects = 0
    for cluster in clusters:
        h = 1 / count if average_subjects else len(cluster) / n
        e = h * (fmean(cluster) - plain.d) / sqrt(1 - h)
        cr2 += e**2
        third_moment += e**3
        random_effects += h**2 * (max(tau2, 0.03 * s2) + s2 / len(cluster))
    return Moments(plain.d, max(plain.V, cr2, random_effects), third_moment, count - 1, plain.N)


def estimate_benchmark(questions, list_values, design, with_clusters):
    clusters = [list_values(group) for group in group_questions(questions, "cluster").values()]
    count = len(clusters)
    moments = estimate_mean(list_values(questions))
    if count > 1 and design.average_subjects:
        strata = [estimate_mean(cluster) for cluster in clusters]
        moments = estimate_strata(strata, [1 / count] * count, questions, list_values, [0] * count)
    if count > 1 and with_clusters:
        return estimate_clusters(clusters, moments, design.average_subjects)
    return moments


def estimate_moments(questions, list_values, design, with_clusters):
    benchmarks = group_questions(questions, "benchmark")
    if len(benchmarks) == 1:
        return estimate_benchmark(questions, list_values, design, with_clusters)
    has_other_scores = not is_binary(questions)
    strata, weights, min_squares = [], [], []
    for name, group in benchmarks.items():
        strata.append(estimate_benchmark(group, list_values, design, with_clusters))
        weights.append(design.weights[name] / sum(design.weights.values()))
        is_floored = list_values is list_differences and has_other_scores and is_binary(group)
        min_squares.append(compute_range(group) ** 2 if is_floored else 0)
    moments = estimate_strata(strata, weights, questions, list_values, min_squares)
    factor = compute_design_effect(questions, list_values, design, by_cluster=False)
    if with_clusters:
        factor = max(factor, compute_design_effect(questions, list_values, design, by_cluster=True))
    return replace(moments, V=moments.V * factor, T=moments.T * factor**2)


def sum_shared_squares(questions, values, design, by_cluster):
    """Return W, C, and whether W - C meets the condition of "Shared questions"."""
    rows = list(zip(questions, values, list_question_weights(questions, design), strict=True))
    totals = defaultdict(float)
    C = scaled_sum = scaled_squares = 0
    for name in design.weights:
        group = [row for row in rows if row[0].benchmark == name]
        has_clusters = by_cluster and len({q.cluster for q, _, _ in group}) > 1
        d_h = sum(v * value for _, value, v in group) / sum(v for _, _, v in group)
        units = defaultdict(float)
        for q, value, v in group:
            key = ("cluster", q.cluster) if has_clusters else q.id
            units[key] += v * (value - d_h)
            totals[key] += v * (value - d_h)
        C_h = sum(c**2 for c in units.values())
        C += C_h
        scaled_sum += C_h / sqrt(len(units))
        scaled_squares += C_h**2 / len(units)
    W = sum(c**2 for c in totals.values())
    return W, C, 3 * sqrt(max(2 * scaled_sum**2 - 2 * scaled_squares, 0)) + 1e-14 < W - C


def compute_design_effect(questions, list_values, design, by_cluster):
    W, C, is_shared = sum_shared_squares(questions, list_values(questions), design, by_cluster)
    if list_values is list_differences:
        for scores in ([q.x for q in questions], [q.y for q in questions]):
            is_shared |= sum_shared_squares(questions, scores, design, by_cluster)[2]
    return max(W / C, 1) if is_shared and C > 1e-20 else 1


def has_equal_weights(questions, design):
    has_subjects = design.average_subjects and len({q.cluster for q in questions}) > 1
    return len(design.weights) == 1 and not has_subjects


# "Binary scores".


@cache
def compute_melded_lower_bound(a, b, n, alpha):
    k = a + b if stats.binom.sf(a - 1, a + b, 0.5) < alpha / 2 else a + b + 1
    if a == 0:  # B is 0, so the product is -A
        return -1 if k == n + 1 else -stats.beta.isf(alpha / 2, k, n + 1 - k)
    normal_scores = np.linspace(-6, 6, 241)
    weights = np.exp(-(normal_scores**2) / 2)
    rates = np.ones_like(weights)
    if k < n + 1:
        rates = stats.beta.ppf(stats.norm.cdf(normal_scores), k, n + 1 - k)

    def compute_excess(bound):
        probabilities = stats.beta.cdf((bound / rates + 1) / 2, a, b + 1)
        return probabilities @ weights / weights.sum() - alpha / 2

    return optimize.brentq(compute_excess, -1, 1, xtol=1e-6)


def run_mcnemar_test(questions, alpha):
    differences = list_differences(questions)
    a, b = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    pvalue = min(1, 2 * stats.binom.sf(max(a, b) - 1, a + b, 0.5))
    lower = compute_melded_lower_bound(a, b, len(questions), alpha)
    upper = -compute_melded_lower_bound(b, a, len(questions), alpha)
    return pvalue, (compute_range(questions) * lower, compute_range(questions) * upper)


# "Other scores".


def run_skew_test(moments, alpha):
    d, variance = moments.d, moments.V
    g = moments.T / variance if variance else 0
    denominator = sqrt(variance + max(-g * d, 0))
    pvalue = 2 * stats.t.sf(abs(d) / denominator, moments.nu) if denominator else float(d == 0)
    t2 = get_t(alpha, moments.nu) ** 2
    below, above = (
        (t2 * s + sqrt((t2 * s) ** 2 + 4 * t2 * variance)) / 2 for s in (max(-g, 0), max(g, 0))
    )
    return pvalue, (d - below, d + above)


def is_pass_fail(values, other_values):
    if min(values) == 0:
        return len(values) <= 2
    return len(values) == 1 and min(values) > max(other_values)


def bound_differences(questions, design):
    """Return D, m and R after the two exceptions."""
    differences = list_differences(questions)
    m = sum(d != 0 for d in differences)
    score_range = compute_range(questions)
    max_difference = max(*map(abs, differences), score_range * min(1, 5 / m if m else 1))
    is_dense = sum(d**2 for d in differences) >= 50 * score_range**2
    if is_dense and has_equal_weights(questions, design):
        max_difference, m = score_range, inf
    x_values, y_values = {q.x for q in questions}, {q.y for q in questions}
    if is_pass_fail(x_values, y_values) or is_pass_fail(y_values, x_values):
        if not is_binary(questions):
            upper_end = max(*x_values, *y_values, 1 if {0} in (x_values, y_values) else 0)
            score_range = upper_end - min(*x_values, *y_values, 0)
        max_difference = score_range
    return max_difference, m, score_range


def run_guards(moments, max_difference, m, alpha):
    d = moments.d
    w = 1 - alpha ** (1 / moments.N)
    unobserved_interval = (1 - w) * d - w * max_difference, (1 - w) * d + w * max_difference
    sign_pvalue = 2.0 ** (1 - m)
    return [
        run_skew_test(moments, alpha),
        ((1 + abs(d) / max_difference) ** -moments.N, unobserved_interval),
        (sign_pvalue, (0, d) if sign_pvalue >= alpha else (d, d)),
    ]


# "Runs".


def list_question_weights(questions, design):
    benchmarks = group_questions(questions, "benchmark")
    clusters = {name: group_questions(group, "cluster") for name, group in benchmarks.items()}
    weights = []
    for q in questions:
        divisor = len(benchmarks[q.benchmark])
        if design.average_subjects:
            divisor = len(clusters[q.benchmark]) * len(clusters[q.benchmark][q.cluster])
        weights.append(design.weights[q.benchmark] / sum(design.weights.values()) / divisor)
    return weights


def compute_contributions(question_runs, v):
    """Return c[r][i] and K, from each question's scores by run."""
    c = [[0.0] * len(v) for _ in question_runs[0]]
    counts = []
    for i, scores in enumerate(question_runs):
        present = {r: score for r, score in enumerate(scores) if not isnan(score)}
        k = len(present)
        if k > 1:
            counts.append(k)
            mean = fmean(present.values())
            for r, score in present.items():
                c[r][i] = v[i] * (score - mean) / sqrt(k * (k - 1))
    return c, median(counts or [1])


def sum_contributions(c, v):
    """Return U and E."""
    run_variance = residual_squares = 0
    for row in c:
        f = sum(row)
        run_variance += f**2
        residual_squares += sum((c_i - v_i * f) ** 2 for c_i, v_i in zip(row, v, strict=True))
    return run_variance, residual_squares / (1 - sum(v_i**2 for v_i in v))


def estimate_run_variance(questions, design):
    """Return U, E and nu for the difference, and U and nu for the gate's second interval."""
    v = list_question_weights(questions, design)
    c_x, k_x = compute_contributions([q.x_runs for q in questions], v)
    c_y, k_y = compute_contributions([q.y_runs for q in questions], v)
    u_x, e_x = sum_contributions(c_x, v)
    u_y, e_y = sum_contributions(c_y, v)
    if min(k_x, k_y) == 1:
        k = max(k_x, k_y)
        return ((u_x + u_y) * (k + 1), (e_x + e_y) * (k + 1), k - 1), None
    gate_variance = max(u_y, e_y) * (1 + len(c_y) / len(c_x)), len(c_y) - 1
    if design.paired_runs:
        return (*sum_contributions(np.subtract(c_x, c_y).tolist(), v), k_y - 1), gate_variance
    nu = (u_x + u_y) ** 2 / (u_x**2 / (k_x - 1) + u_y**2 / (k_y - 1))
    return (u_x + u_y, e_x + e_y, max(nu, 1)), gate_variance


def compute_run_interval(d, question_variance, run_variance, nu, alpha):
    variances = get_z(alpha) ** 2 * question_variance, get_t(alpha, nu) ** 2 * run_variance
    return d - sqrt(sum(variances)), d + sqrt(sum(variances))


def compute_run_pvalue(d, *components):
    def compute_lower_bound(log_alpha):
        return compute_run_interval(abs(d), *components, exp(log_alpha))[0]

    if compute_lower_bound(-50) > 0:
        return 0
    return exp(optimize.brentq(compute_lower_bound, -50, 0, xtol=1e-8)) if abs(d) > 1e-12 else 1


# The results.


def compare_pair(questions, design):
    """Return `gap`, `se`, `p`, `low` and `high`, with `gate_high`, the gate's upper bound."""
    alpha = design.alpha
    moments = estimate_moments(questions, list_differences, design, with_clusters=False)
    d = moments.d
    if is_binary(questions) and has_equal_weights(questions, design):
        score_range = compute_range(questions)
        tests = [run_mcnemar_test(questions, alpha)]
    else:
        max_difference, m, score_range = bound_differences(questions, design)
        tests = run_guards(moments, max_difference, m, alpha)
    if design.cluster:
        moments = estimate_moments(questions, list_differences, design, with_clusters=True)
        tests.append(run_skew_test(moments, alpha))
    pvalues = [pvalue for pvalue, _ in tests]
    intervals = [(d, d), *(interval for _, interval in tests)]
    variance, gate_high = moments.V, inf
    if len(questions[0].x_runs + questions[0].y_runs) > 2:
        (u, e, nu), gate_variance = estimate_run_variance(questions, design)
        q = max(moments.V - e, 0)
        if gate_variance:
            gate_intervals = [*intervals, compute_run_interval(d, q, *gate_variance, alpha)]
            gate_high = join_intervals(gate_intervals, -score_range, score_range)[1]
        pvalues.append(compute_run_pvalue(d, q, u, nu))
        intervals.append(compute_run_interval(d, q, u, nu, alpha))
        variance = max(moments.V, q + u)
    low, high = join_intervals(intervals, -score_range, score_range)
    result = {"gap": d, "se": sqrt(variance), "p": min(1, max(pvalues)), "low": low, "high": high}
    return result | {"gate_high": min(high, gate_high)}


def list_score_intervals(moments, alpha):
    u = moments.d
    w = 1 - (alpha / 2) ** (1 / moments.N)
    intervals = [run_skew_test(moments, alpha)[1], ((1 - w) * u, (1 - w) * u + w)]
    if moments.V > 0 and 0 < u < 1:
        k = (get_z(alpha) / get_t(alpha, moments.nu)) ** 2 * u * (1 - u) / moments.V
        lower = stats.beta.ppf(alpha / 2, k * u, k * (1 - u) + 1)
        intervals.append((lower, stats.beta.isf(alpha / 2, k * u + 1, k * (1 - u))))
    return intervals


def compute_score_interval(questions, design, bounds):
    """Return the interval for the first model's score."""
    alpha, width = design.alpha, bounds[1] - bounds[0]
    questions = [
        replace(q, x_runs=tuple((score - bounds[0]) / width for score in q.x_runs))
        for q in questions
    ]
    moments = estimate_moments(questions, list_scores, design, with_clusters=False)
    u, n, z = moments.d, len(questions), get_z(alpha)
    intervals = [(u, u)]
    if set(list_scores(questions)) <= {0, 1} and has_equal_weights(questions, design):
        root = z * sqrt(u * (1 - u) / n + z**2 / (4 * n**2))
        intervals.append([(u + z**2 / (2 * n) + sign * root) / (1 + z**2 / n) for sign in (-1, 1)])
    else:
        intervals += list_score_intervals(moments, alpha)
    if design.cluster:
        moments = estimate_moments(questions, list_scores, design, with_clusters=True)
        intervals += list_score_intervals(moments, alpha)
    if len(questions[0].x_runs + questions[0].y_runs) > 2:
        v = list_question_weights(questions, design)
        c, k = compute_contributions([q.x_runs for q in questions], v)
        run_variance, e = sum_contributions(c, v)
        q = max(moments.V - e, 0)
        intervals.append(compute_run_interval(u, q, run_variance, max(k - 1, 1), alpha))
    return [bounds[0] + width * bound for bound in join_intervals(intervals, 0, 1)]
