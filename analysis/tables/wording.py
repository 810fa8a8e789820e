"""How numbers are written everywhere. Rounding never changes what a number says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from analysis.errors import InputError
from analysis.rounding import format_fixed
from analysis.stats.decisions import compute_alpha

Bounds = tuple[float, float]
UNIT_BOUNDS: Bounds = (0.0, 1.0)
MAX_EXTRA_DECIMAL_COUNT = 4  # for a gap that would otherwise round to zero
MAX_PVALUE_DECIMAL_COUNT = 12
MIN_EXACT_PVALUE = 0.001
MAX_DECIMAL_COUNT = 10

_decimal_count: ContextVar[int | None] = ContextVar("decimal_count", default=None)


@contextmanager
def use_decimal_count(digits: int | None) -> Iterator[None]:
    """Write scores and gaps with `digits` decimal places in this block; None keeps the default.

    >>> with use_decimal_count(2):
    ...     format_score(0.718), format_gap(0.018)
    ('71.80%', '+1.80')
    """
    if digits is not None and (type(digits) is not int or not 0 <= digits <= MAX_DECIMAL_COUNT):
        raise InputError(
            f"`digits` must be an integer from 0 to {MAX_DECIMAL_COUNT}, not {digits!r}."
        )
    token = _decimal_count.set(digits)
    try:
        yield
    finally:
        _decimal_count.reset(token)


def format_score(value: float, bounds: Bounds = UNIT_BOUNDS) -> str:
    """Return a percentage when scores run from 0 to 1, and else a number in their own units.

    >>> format_score(0.718), format_score(7.25, (0, 10))
    ('71.8%', '7.25')
    """
    if bounds == UNIT_BOUNDS:
        return f"{format_fixed(100 * value, _count_decimals(bounds))}%"
    return format_fixed(value, _count_decimals(bounds))


def format_gap(
    value: float, bounds: Bounds = UNIT_BOUNDS, *, signed: bool = True, unit: bool = False
) -> str:
    """Return a difference, in points when scores run from 0 to 1. Only zero is written as zero.

    >>> format_gap(0.018), format_gap(-0.0002), format_gap(0)
    ('+1.8', '-0.02', '0.0')
    >>> format_gap(1500, (0, 4000))
    '+1,500'
    """
    is_in_points = bounds == UNIT_BOUNDS
    magnitude = abs(value) * 100 if is_in_points else abs(value)
    decimals = _count_decimals(bounds)
    if magnitude:
        max_decimals = decimals + MAX_EXTRA_DECIMAL_COUNT
        while decimals < max_decimals and not format_fixed(magnitude, decimals).strip("0."):
            decimals += 1
        magnitude = max(magnitude, 10**-decimals)
    text = format_fixed(magnitude, decimals)
    if signed and value:
        text = f"-{text}" if value < 0 else f"+{text}"
    return f"{text} points" if unit and is_in_points else text


def format_points(value: float, bounds: Bounds = UNIT_BOUNDS) -> str:
    """Return the size of a gap, for a sentence.

    >>> format_points(-0.018)
    '1.8 points'
    """
    return format_gap(value, bounds, signed=False, unit=True)


def format_significant(value: float) -> str:
    """Return a cost, a ratio or a divergence to at least three significant digits.

    >>> [format_significant(value) for value in (0.46, 0.00123456, 12345.6, 0)]
    ['0.460', '0.00123', '12,346', '0']
    """
    _, exponent = f"{value:.2e}".split("e")
    if abs(int(exponent)) > MAX_DECIMAL_COUNT:
        return f"{value:.2e}"
    return format_fixed(value, max(0, 2 - int(exponent))) if value else "0"


def format_pvalue(pvalue: float, level: float = 0.95) -> str:
    """Return a p-value, with the digits needed to show which side of the threshold it is on.

    >>> [format_pvalue(pvalue) for pvalue in (0.4579, 0.0123, 0.04996, 1e-9)]
    ['0.46', '0.012', '0.04996', '< 0.001']
    """
    alpha = compute_alpha(level)
    min_pvalue = min(MIN_EXACT_PVALUE, alpha)
    if pvalue < min_pvalue:
        return f"< {min_pvalue:g}"
    min_decimals = 2 if pvalue >= 0.1 else 3 if pvalue >= MIN_EXACT_PVALUE else 5
    for decimals in range(min_decimals, MAX_PVALUE_DECIMAL_COUNT + 1):
        text = format_fixed(pvalue, decimals)
        if float(text) != alpha and (float(text) < alpha) == (pvalue < alpha):
            break
    return text


def format_pvalue_clause(pvalue: float, level: float = 0.95) -> str:
    """Return a p-value for a sentence.

    >>> format_pvalue_clause(0.4579), format_pvalue_clause(1e-9)
    ('p = 0.46', 'p < 0.001')
    """
    text = format_pvalue(pvalue, level)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def format_proportion(value: float, decimals: int = 1) -> str:
    """Return a proportion, for a table or a label. Only 0 is 0%, and only 1 is 100%.

    >>> [format_proportion(value) for value in (0.4365, 0.9995, 0, 1)], format_proportion(0.004, 0)
    (['43.7%', '>99.9%', '0.0%', '100.0%'], '<1%')
    """
    text = format_fixed(100 * value, decimals)
    step = 10**-decimals
    if float(text) == 0 and value > 0:
        return f"<{format_fixed(step, decimals)}%"
    if float(text) == 100 and round(value, 12) < 1:
        return f">{format_fixed(100 - step, decimals)}%"
    return f"{text}%"


def format_probability(value: float, decimals: int = 1) -> str:
    """Return a probability or a proportion, for a sentence.

    >>> [format_probability(value) for value in (0.347, 0.99999, 1e-9, 1)]
    ['34.7%', 'over 99.9%', 'under 0.1%', '100.0%']
    """
    return format_proportion(value, decimals).replace("<", "under ").replace(">", "over ")


def format_percent(setting: float) -> str:
    """Return a setting such as a confidence level, with no trailing zeros.

    >>> format_percent(0.95), format_percent(0.995)
    ('95%', '99.5%')
    """
    return f"{100 * setting:g}%"


def format_count(count: int, noun: str) -> str:
    """Return `count` and the right form of `noun`.

    >>> format_count(1, "question"), format_count(2000, "question")
    ('1 question', '2,000 questions')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_subset(count: int, total_count: int, noun: str) -> str:
    """Return `count` out of `total_count`, in natural English.

    >>> [format_subset(*counts, "pair") for counts in ((0, 2), (2, 2), (1, 1), (3, 9))]
    ['neither pair', 'both pairs', 'the one pair', '3 of the 9 pairs']
    """
    total = format_count(total_count, noun)
    if count == total_count:
        return {1: f"the one {noun}", 2: f"both {noun}s"}.get(total_count, f"all {total}")
    if count == 0:
        return {1: f"no {noun}", 2: f"neither {noun}"}.get(total_count, f"none of the {total}")
    return f"{count:,} of the {total}"


def round_up_estimate(size: int) -> int:
    """Return `size` rounded up to two significant digits.

    >>> round_up_estimate(26_140)
    27000
    """
    step = 10 ** max(len(str(size)) - 2, 0)
    return -(-size // step) * step


def join_names(names: Sequence[str], max_count: int = 4) -> str:
    """Return a list of names for a sentence.

    >>> join_names(["a", "b", "c"]), join_names(list("abcdef"))
    ('a, b and c', 'a, b, c and 3 others')
    """
    if len(names) > max_count:
        names = [*names[: max_count - 1], f"{len(names) - max_count + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _count_decimals(bounds: Bounds) -> int:
    """Return enough decimals to resolve a thousandth of the range, or the number requested."""
    if (requested_count := _decimal_count.get()) is not None:
        return requested_count
    if bounds == UNIT_BOUNDS:
        return 1
    _, exponent = f"{bounds[1] - bounds[0]:e}".split("e")
    return max(0, 3 - int(exponent))
