"""The three lines on re-draws."""

from analysis.reports.document import Summary
from analysis.tables import wording
from analysis.tables.redraws import Redraws


def summarize_redraws(redraws: Redraws) -> Summary:
    curve, display_names = redraws.columns, redraws.source.get_display_names(redraws.models)
    if len(redraws.models) == 1:
        return Summary(
            f"{display_names[redraws.leader]} comes first in every draw.",
            "It is the only model.",
            ["To compare it, add another model's results on the same questions."],
        )

    def format_proportion(column: str, size_index: int) -> str:
        return wording.format_probability(curve[column][size_index], 0)

    def describe_size(size_index: int) -> str:
        unit, column = ("cluster", "clusters") if redraws.cluster else ("question", "size")
        size = wording.format_count(curve[column][size_index], unit)
        return f"{format_proportion('first', size_index)} of draws of {size}"

    subject = f"{display_names[redraws.leader]} comes first again in"
    if len(redraws.leaders) > 1:
        leaders = wording.join_names([display_names[name] for name in redraws.leaders])
        subject = f"{leaders} tie for first, and each is first in"
    proportions = describe_size(0)
    if len(redraws.sizes) > 1:
        proportions += f", and {describe_size(-1)}"
    remarks = ["Runs are drawn again too."] if redraws.runs else []
    top_count = min(redraws.top, len(redraws.models))
    if len(redraws.models) > 2 and top_count > 1:
        same_order = format_proportion(f"top{redraws.top}_order", -1)
        remarks.append(
            f"At the largest size, the top {top_count} keep their order in {same_order}."
        )
    if_tied = format_proportion("first_if_level", -1)
    return Summary(
        f"{subject} {proportions}, with ties shared.",
        f"At {redraws.sizes[-1]:,} questions, even the leader of two equal models stays first in "
        f"about {if_tied}.",
        ["For a test of whether the lead is significant, use rank."],
        remarks,
    )
