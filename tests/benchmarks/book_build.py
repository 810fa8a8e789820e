"""A cold build of the book against stock books of one-cell pages, in turn, in one run.

Times are CPU seconds of all the build's processes.

python -m tests.benchmarks.book_build [CHECKOUT]

With another checkout of the project, its book is timed instead of the stock ones.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from analysis.paths import ROOT

ROUND_COUNT = 3
PAGE = (
    "---\nfile_format: mystnb\nkernelspec: {name: python3}\n---\n# Page\n\n```{code-cell}\n1\n```"
)
SCRIPTS_DIRECTORY = Path(sys.executable).parent


def time_command(*command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return usage.ru_utime + usage.ru_stime


def time_book(directory):
    return time_command(SCRIPTS_DIRECTORY / "whichmodel", "book", "--out", directory)


def time_stock_book(directory, page_count):
    for page in range(page_count):
        (directory / f"{page}.md").write_text(PAGE)
    chapters = "".join(f'- file: "{page}"\n' for page in range(1, page_count))
    (directory / "_toc.yml").write_text(f'format: jb-book\nroot: "0"\nchapters:\n{chapters}')
    (directory / "_config.yml").write_text("execute: {execute_notebooks: force}")
    return time_command(SCRIPTS_DIRECTORY / "jupyter-book", "build", directory)


def main():
    pages = [path for path in ROOT.glob("book/**/*.md") if path.name != "report.md"]
    notebook_count = sum("file_format: mystnb" in path.read_text()[:40] for path in pages)
    builds = {"whichmodel book": time_book}
    if not sys.argv[1:]:
        for count, reason in [(len(pages), "the book has"), (notebook_count, "run code")]:
            name = f"{count} one-cell pages (as many as {reason})"
            builds[name] = partial(time_stock_book, page_count=count)
    for checkout in sys.argv[1:]:
        code = "import sys, analysis; analysis.book(out=sys.argv[1])"
        command = ("env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-c", code)
        builds[checkout] = partial(time_command, *command)
    times = {name: [] for name in builds}
    for _ in range(ROUND_COUNT):
        for name, build in builds.items():
            with tempfile.TemporaryDirectory() as directory:
                times[name].append(build(Path(directory)))
    medians = {name: median(durations) for name, durations in times.items()}
    for name, seconds in medians.items():
        ratio = medians["whichmodel book"] / seconds
        print(f"{name}: {seconds:.1f} CPU s; the book takes {ratio:.2f}x as long")


if __name__ == "__main__":
    main()
