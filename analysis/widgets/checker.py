"""Two scores and a number of questions, with the verdict of `gap` computed in the browser."""

import traitlets

from analysis.widgets.base import Widget, bundle_sources, encode_payload

BENCHMARK_SIZES = {
    "AIME, one year": 30,
    "HumanEval": 164,
    "GPQA Diamond": 198,
    "SWE-bench Verified": 500,
    "GSM8K": 1319,
    "MMLU-Pro": 12_032,
    "MMLU": 14_042,
}


class GapChecker(Widget):
    """Type two scores, written as for `gap`, and a size, and see what they can show.

    Attributes:
        a: With `b` and `n`, the text of the three inputs.
    """

    _esm = bundle_sources(
        "base.js", "numbers.js", "checker-parsing.js", "checker-statistics.js", "checker.js"
    )
    _css = bundle_sources("base.css", "checker.css")

    a = traitlets.Unicode("71.8%").tag(sync=True)
    b = traitlets.Unicode("70.0%").tag(sync=True)
    n = traitlets.Unicode("2000").tag(sync=True)

    def __init__(self, **traits: str) -> None:
        super().__init__(packed=encode_payload(BENCHMARK_SIZES), **traits)
