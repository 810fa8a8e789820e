"""Rendering the templates in `templates/`."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_ENVIRONMENT = Environment(
    loader=PackageLoader("analysis.publishing"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(template_name: str, **context: Any) -> str:
    """Render `template_name`, with the values in `context` escaped if it is HTML."""
    return _ENVIRONMENT.get_template(template_name).render(context)
