"""The sentence that reports truncated prompts. Light enough for the book to import."""

from collections import defaultdict
from collections.abc import Mapping


def describe_truncation(
    counts: Mapping[str, tuple[int, int]],
    subject: str = "Prompts truncated from the left to fit the context",
) -> str:
    """Return a sentence, or "" if no prompt was truncated.

    Args:
        counts: By model, the number of truncated prompts and the number of all its prompts.
        subject: What was counted.
    """
    models_by_counts = defaultdict(list)
    for model, model_counts in counts.items():
        models_by_counts[model_counts].append(model)
    phrases = [
        f"{truncated_count:,} of {prompt_count:,} for {', '.join(models)}"
        for (truncated_count, prompt_count), models in models_by_counts.items()
        if truncated_count
    ]
    if not phrases:
        return ""
    return f"{subject}: {'; '.join(phrases)}."
