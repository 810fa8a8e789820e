"""What a figure's `recompute.py` calls to compare its table with the published one."""

import io
import sys
from pathlib import Path

import pandas as pd

from analysis.publishing.figure import COMPUTED_TABLES

RELATIVE_TOLERANCE = 1e-6  # allows for another platform's floating-point rounding


def check_table(name: str) -> None:
    """Print the recomputed table of the figure `name`; exit with status 1 if NAME.csv differs."""
    actual = pd.read_csv(io.StringIO(COMPUTED_TABLES[name]))
    expected_path = Path(f"{name}.csv")
    print(actual.to_string(index=False))
    try:
        pd.testing.assert_frame_equal(actual, pd.read_csv(expected_path), rtol=RELATIVE_TOLERANCE)
    except AssertionError as error:
        sys.exit(f"The recomputed table differs from {expected_path}.\n{error}")
    print(f"\nThe recomputed table equals {expected_path}.")
