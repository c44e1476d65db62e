"""HTML reports. Each verb has a template, and a module whose `context` gathers what that shows."""

import os
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any

from samehand.errors import UsageError
from samehand.files import atomic_write, require_html_name
from samehand.model.run import Run
from samehand.report.pictures import PagePictures
from samehand.report.templating import environment

__all__ = ["render_report", "write_report"]

_VERBS = "identify", "search", "compare", "cluster", "audit", "evaluate", "inspect"

_templates = cache(environment)


def render_report(result: Any) -> bytes:
    """A self-contained HTML page, in UTF-8, for the result of a verb."""
    verb = type(result).__module__.removeprefix("samehand.tasks.")
    if verb not in _VERBS or not hasattr(result, "run"):
        raise UsageError(
            f"a report needs the whole result of one of {', '.join(_VERBS)}; "
            f"this is a {type(result).__name__}"
        )
    context = import_module(f"{__name__}.{verb}").context(result, PagePictures(result.run))
    template = _templates().get_template(f"{verb}.html")
    html = template.render(
        context,
        result=result,
        run=result.run,
        skipped=[(page.page, page.cause) for page in result.run.skipped],
        unsuitable=_unsuitable(result.run),
        now=datetime.now(UTC),
    )
    return html.encode(errors="backslashreplace")


def _unsuitable(run: Run) -> list[tuple[str, str | None]]:
    """The name and reason of each page that was read but could not be weighed."""
    flawed = (side.where(~side.suitable) for side in run.sides)
    pairs = ((page.name, side.reason(n)) for side in flawed for n, page in enumerate(side.pages))
    return list(dict.fromkeys(pairs))


def write_report(result: object, path: str | os.PathLike[str]) -> None:
    """Write a verb's result as one HTML file that opens offline."""
    require_html_name(path)
    content = render_report(result)
    with atomic_write(path) as file:
        file.write(content)
