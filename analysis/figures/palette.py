"""One color per model, the same in every figure and widget."""

from collections.abc import Iterable
from itertools import chain, repeat

# After Okabe and Ito's six mid-tones, with three more. Each is shifted as little as needed for a
# contrast of 3 to 1 on a white page and on a dark one, while all stay distinct under protanopia,
# deuteranopia and tritanopia.
MODEL_COLORS = (
    "#4d67be",
    "#c98300",
    "#00856a",
    "#c679a8",
    "#009cd6",
    "#bb4a00",
    "#9669ff",
    "#8a764b",
    "#8f9745",
)
FALLBACK_COLOR = "#8c8c8c"


def assign_model_colors(models: Iterable[str]) -> dict[str, str]:
    """Map `models`, listed best first, to `MODEL_COLORS`, and any others to `FALLBACK_COLOR`."""
    return dict(zip(models, chain(MODEL_COLORS, repeat(FALLBACK_COLOR)), strict=False))
