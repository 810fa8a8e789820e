"""Phrases about the benchmarks and clusters in which two models differ."""

from collections.abc import Iterable

from analysis.tables import wording
from analysis.tables.breakdown import Difference, DifferenceLocations
from analysis.tables.comparison import Comparison
from analysis.tables.suites import SuiteComparison


def describe_size(difference: Difference) -> str:
    """Return a phrase like "on gsm, by 1.7 points"."""
    size = wording.format_points(difference.gap, difference.results.bounds)
    return f"on {difference.name}, by {size}"


def name_questions(count: int, result: Comparison | SuiteComparison) -> str:
    """Return a phrase like "the 66 questions". With labels, only the labelled ones are counted."""
    has_labels = any(pair.context.labels is not None for pair in result.tasks.values())
    return f"the {wording.format_count(count, 'labelled question' if has_labels else 'question')}"


def advise_flips(questions: str, scope: str = "", subject: str = "it") -> str:
    """Return how to list the `questions` that `subject` lost, with `scope` after the verb."""
    return f"To see {questions} that {subject} lost{scope}, add --flips flips.csv."


def describe_locations(locations: DifferenceLocations) -> str:
    """Return the benchmarks and the clusters in which a difference is significant."""
    sentences = []
    if locations.benchmarks:
        sides = _describe_sides(locations.benchmarks, max_count=4)
        sentences.append(f"{locations.candidate} is significantly {sides}.")
    elif locations.benchmarks is not None:
        sentences.append("No single benchmark has a significant difference.")
    if locations.clusters:
        sides = _describe_sides(locations.clusters, max_count=3)
        scope = f"Of the {locations.cluster_count:,} clusters"
        sentences.append(f"{scope}, {locations.candidate} is significantly {sides}.")
    return " ".join(sentences)


def _describe_sides(differences: Iterable[Difference], max_count: int) -> str:
    """Return a phrase like "worse on x (-1.7), and better on y (+4.9)", the largest first."""
    sides: dict[str, list[str]] = {"worse": [], "better": []}
    for difference in sorted(differences, key=lambda d: -abs(d.relative_advantage)):
        side = "worse" if difference.relative_advantage < 0 else "better"
        gap = wording.format_gap(difference.gap, difference.results.bounds)
        sides[side].append(f"{difference.name} ({gap})")
    phrases = (f"{side} on {wording.join_names(n, max_count)}" for side, n in sides.items() if n)
    return ", and ".join(phrases)
