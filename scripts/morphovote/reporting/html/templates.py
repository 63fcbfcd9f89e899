"""Rendering of the Jinja templates. Each page is self-contained."""

from typing import Any

import jinja2


def render_template(name: str, **context: Any) -> str:
    """Render with autoescaping. Tables bypass it, since `Table.to_html` escapes their text."""
    loader = jinja2.PackageLoader("morphovote.reporting.html", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template(name).render(**context)
