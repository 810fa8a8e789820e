"""The methods behind a result: as a list, and as a paragraph for a paper, with references."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from analysis.tables import wording
from analysis.tables.context import AnalysisContext
from analysis.tables.wording import UNIT_BOUNDS

# A paragraph cites these by their keys.
REFERENCES = {
    "Angelopoulos et al. 2023": "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. (2023). PPI++: "
    "efficient prediction-powered inference. arXiv:2311.01453.",
    "Bell and McCaffrey 2002": "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in "
    "standard errors for linear regression with multi-stage samples. Survey Methodology 28, "
    "169-181.",
    "Benjamini and Hochberg 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false "
    "discovery rate. Journal of the Royal Statistical Society B 57, 289-300.",
    "Clark 1973": "Clark, H. H. (1973). The language-as-fixed-effect fallacy. Journal of Verbal "
    "Learning and Verbal Behavior 12, 335-359.",
    "Efron 1979": "Efron, B. (1979). Bootstrap methods: another look at the jackknife. Annals of "
    "Statistics 7, 1-26.",
    "Efron and Morris 1975": "Efron, B. and Morris, C. (1975). Data analysis using Stein's "
    "estimator and its generalizations. JASA 70, 311-319.",
    "Fay and Feuer 1997": "Fay, M. P. and Feuer, E. J. (1997). Confidence intervals for directly "
    "standardized rates: a method based on the gamma distribution. Statistics in Medicine 16, "
    "791-801.",
    "Fay and Lumbard 2021": "Fay, M. P. and Lumbard, K. (2021). Confidence intervals for "
    "difference in proportions for matched pairs compatible with exact McNemar's or sign tests. "
    "Statistics in Medicine 40, 1147-1159.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6, 65-70.",
    "Korn and Graubard 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for "
    "proportions with small expected number of positive counts estimated from survey data. Survey "
    "Methodology 24, 193-201.",
    "McNemar 1947": "McNemar, Q. (1947). Note on the sampling error of the difference between "
    "correlated proportions or percentages. Psychometrika 12, 153-157.",
    "Miller 2024": "Miller, E. (2024). Adding error bars to evals. arXiv:2411.00640.",
    "Robbins 1970": "Robbins, H. (1970). Statistical methods related to the law of the iterated "
    "logarithm. Annals of Mathematical Statistics 41, 1397-1409.",
    "Waudby-Smith and Ramdas 2024": "Waudby-Smith, I. and Ramdas, A. (2024). Estimating means of "
    "bounded random variables by betting. Journal of the Royal Statistical Society B 86, 1-27.",
    "Wilson 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. JASA 22, 209-212.",
}
CITATIONS = {
    "prediction-powered inference": "Angelopoulos et al. 2023",
    "Wilson intervals": "Wilson 1927",
    "Korn-Graubard intervals": "Korn and Graubard 1998",
    "gamma intervals": "Fay and Feuer 1997",
    "exact McNemar tests": "McNemar 1947",
    "melded intervals": "Fay and Lumbard 2021",
    "guarded for small samples": "defined in whichmodel's manual",
    "runs as a random effect": "Clark 1973",
    "repeats averaged within each question": "Miller 2024",
    "cluster-robust variances": "Bell and McCaffrey 2002",
}


def describe_method(context: AnalysisContext) -> str:
    return "; ".join(_list_methods(context))


def describe_columns(contexts: Mapping[str, AnalysisContext], level: float) -> str:
    """Return the methods of each benchmark and of their average, grouped where they are alike.

    Args:
        contexts: By benchmark, or under "the average". A single one needs no name.
        level: The confidence level.
    """
    names_by_methods = defaultdict(list)
    for name, context in contexts.items():
        names_by_methods[tuple(_list_methods(context))].append(name)
    sentences = [
        "Models were compared on the same questions, which are treated as a random sample. "
        f"Intervals are two-sided {wording.format_percent(level)} confidence intervals."
    ]
    for methods, names in names_by_methods.items():
        scope = f"For {wording.join_names(names, len(names))}, we" if len(contexts) > 1 else "We"
        cited_methods = list(map(_add_citations, methods))
        sentences.append(f"{scope} used {wording.join_names(cited_methods, len(methods))}.")
    return " ".join(sentences)


def build_methods_paragraph(*sentences: str) -> list[str]:
    """Return `sentences` as one paragraph, and then each reference that it cites."""
    paragraph = " ".join(filter(None, ["Methods:", *sentences]))
    return [paragraph, *(entry for key, entry in REFERENCES.items() if key in paragraph)]


def _add_citations(method: str) -> str:
    for term, citation in CITATIONS.items():
        method = method.replace(term, f"{term} ({citation})")
    return method


def _list_methods(context: AnalysisContext) -> list[str]:
    results = context.results
    model_indices = np.arange(len(results.models))
    exact_mask = context.evidence.is_exact(model_indices[:, None], model_indices)
    is_wilson = results.binary and exact_mask.all()
    intervals = "Wilson intervals" if is_wilson else "Korn-Graubard intervals"
    if results.is_unbounded:
        intervals = "gamma intervals"
    elif results.bounds != UNIT_BOUNDS:
        intervals += " on a scale from {:g} to {:g}".format(*results.bounds)
    methods = [intervals]
    if context.labels is not None:
        methods.insert(0, "prediction-powered inference from people's labels")
    if np.triu(exact_mask, 1).any():
        methods.append("exact McNemar tests with melded intervals")
    if np.triu(~exact_mask, 1).any():
        methods.append("paired t tests guarded for small samples")
    if results.tasks:
        weights = {weight for _, weight in results.tasks.values()}
        methods.append(f"benchmarks weighted {'equally' if len(weights) == 1 else 'as given'}")
    if results.runs:
        methods.append("runs as a random effect")
    elif results.repeats is not None:
        methods.append("repeats averaged within each question")
    if context.average == "subjects":
        methods.append("every subject weighted equally")
    if context.cluster:
        methods.append(f"cluster-robust variances over {context.cluster_count:,} clusters")
    return methods
