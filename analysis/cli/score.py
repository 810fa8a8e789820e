"""`whichmodel score`, which scores a model on multiple-choice questions."""

import atexit
import gc
import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import analysis
from analysis.cli.options import create_group_decorator
from analysis.cli.streams import print_result


class Protocol(StrEnum):
    letter = "letter"
    text = "text"


class Dtype(StrEnum):
    auto = "auto"
    float32 = "float32"
    float16 = "float16"
    bfloat16 = "bfloat16"


@dataclass(frozen=True)
class QuestionOptions:
    """The options that select the questions, the prompts and the dtype."""

    mmlu: Annotated[
        Path | None,
        Option(metavar="DIR", help="MMLU's test/ and dev/ CSVs, in place of a download."),
    ] = None
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="Your own questions: CSV or JSON Lines.")
    ] = None
    questions: Annotated[
        int | None,
        Option(metavar="N", help="Sample this many.  [default: all; for `score` on MMLU, 2000]"),
    ] = None
    ids: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV of the subject and row of each question.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The seed of the sample.")] = 0
    shots: Annotated[int, Option(metavar="K", help="Worked examples before each question.")] = 0
    protocol: Annotated[
        Protocol, Option(help="Compare the options' letters, or their own texts.")
    ] = Protocol.letter
    dtype: Annotated[Dtype, Option(help="The precision; auto suits the device.")] = Dtype.auto

    @property
    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"protocol": self.protocol.value, "dtype": self.dtype.value}


with_question_options = create_group_decorator("question_options", QuestionOptions)
OutputDirectory = Annotated[
    Path, Option(metavar="DIR", help="Where the scores and run records go.")
]


@with_question_options
def score(
    model: Annotated[str, Option(metavar="ID", help="A Hugging Face model id, or a directory.")],
    out: OutputDirectory,
    question_options: QuestionOptions,
    revision: Annotated[
        str | None, Option(metavar="COMMIT", help="The model's hub revision.  [default: main]")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The model's name in the results.")
    ] = None,
) -> None:
    """Score a language model on MMLU or your own questions. Run it again to resume."""
    collect_garbage_at_exit()
    summary = analysis.score(model, out, revision=revision, name=name, **question_options.keywords)
    if is_main_process():
        print_result(str(summary))


def collect_garbage_at_exit() -> None:
    """Undo `main`'s shortcut: triton, which torch imports, lists uncollected objects as leaks."""
    atexit.unregister(gc.freeze)


def is_main_process() -> bool:
    """Return whether this process prints the result, of those that were launched."""
    return os.environ.get("RANK", "0") == "0"
