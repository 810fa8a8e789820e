"""Phrases for a gap and its confidence interval, in words that need no sign convention."""

from analysis.tables import wording
from analysis.tables.wording import Bounds


def describe_advantage(advantage: float, bounds: Bounds) -> str:
    """Return a phrase like "5.3 points ahead".

    >>> [describe_advantage(advantage, (0, 1)) for advantage in (0.053, -0.01, 0)]
    ['5.3 points ahead', '1.0 points behind', 'tied']
    """
    if not advantage:
        return "tied"
    return f"{wording.format_points(advantage, bounds)} {'ahead' if advantage > 0 else 'behind'}"


def describe_interval(interval: tuple[float, float], bounds: Bounds, level: float) -> str:
    """Return the confidence interval for an advantage. A side is named unless it is all ahead.

    >>> describe_interval((-0.069, -0.037), (0, 1), 0.95)
    '95% confidence interval: 3.7 to 6.9 behind'
    >>> describe_interval((-0.002, 0.038), (0, 1), 0.95)
    '95% confidence interval: 0.2 behind to 3.8 ahead'
    """
    name = f"{wording.format_percent(level)} confidence interval"
    holds_zero = interval[0] <= 0 <= interval[1]
    ends = interval if holds_zero else sorted(interval, key=abs)
    start, end = (wording.format_gap(value, bounds, signed=False) for value in ends)
    if holds_zero:
        return f"{name}: {start} behind to {end} ahead"
    return f"{name}: {start} to {end}{' behind' if interval[1] < 0 else ''}"
