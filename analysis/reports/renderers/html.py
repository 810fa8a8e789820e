"""A report as HTML, for a notebook or as a page of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import batched

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from analysis.reports.document import Report, ReportTable
from analysis.reports.provenance import collect_provenance, create_path_redactor
from analysis.reports.renderers.text import escape_unprintable

MAX_VALUE_COLUMN_COUNT = 5  # beside the names; more do not fit a phone


def render_notebook(report: Report) -> str:
    """Return a fragment with inline styles, whose colors follow the text's."""
    return _create_environment().get_template("notebook.html").render(report=report, redact=str)


def render_page(report: Report, arguments: Sequence[str] = ()) -> str:
    """Return a whole page, with no script, nothing to fetch and no absolute path.

    Args:
        report: What the page shows.
        arguments: Those of the command that made the report, if one did.
    """
    provenance = collect_provenance(report.files, arguments)
    return (
        _create_environment()
        .get_template("page.html")
        .render(
            report=report,
            charts=report.list_charts(),
            tables=[list(_fit_table(table, report.display_names)) for table in report.tables],
            provenance=provenance,
            redact=create_path_redactor(report.files),
        )
    )


def _fit_table(table: ReportTable, display_names: Mapping[str, str]) -> Iterator[ReportTable]:
    """Yield `table` with short names, in as many parts as its secondary columns need."""
    names, *columns = table.insert_tier_column().columns
    if names.is_text:
        names = replace(names, cells=[display_names.get(cell, cell) for cell in names.cells])
    primary = [column for column in columns if not column.is_secondary]
    secondary = [column for column in columns if column.is_secondary]
    spare_count = max(0, MAX_VALUE_COLUMN_COUNT - len(primary))
    yield replace(table, columns=[names, *primary, *secondary[:spare_count]], tiers=())
    for group in batched(secondary[spare_count:], MAX_VALUE_COLUMN_COUNT):
        yield ReportTable([names, *group])


@pass_context
def _make_printable(context: Context, text: str) -> str:
    return escape_unprintable(context["redact"](text))


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printable"] = _make_printable
    environment.globals["zip"] = zip
    return environment
