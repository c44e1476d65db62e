"""HTML reports and pictures, from the results of the verbs."""

import os
from datetime import UTC, datetime
from functools import cache
from typing import Any

from samehand.errors import UsageError
from samehand.files import atomic_write
from samehand.report import grouping, measuring, weighing
from samehand.report.album import Album
from samehand.report.markup import environment
from samehand.tasks.audit import Findings
from samehand.tasks.cluster import Hands
from samehand.tasks.compare import Comparisons
from samehand.tasks.evaluate import Evaluation
from samehand.tasks.identify import Identifications
from samehand.tasks.inspect import Inspections
from samehand.tasks.search import Rankings

__all__ = ["render_report", "write_report"]

_KINDS: dict[type, tuple[str, Any]] = {
    Comparisons: ("compare", weighing.comparisons),
    Identifications: ("identify", weighing.identifications),
    Rankings: ("search", weighing.rankings),
    Hands: ("cluster", grouping.hands),
    Findings: ("audit", grouping.findings),
    Evaluation: ("evaluate", measuring.evaluation),
    Inspections: ("inspect", measuring.inspections),
}
"""Each result's template, and the function that gathers what that shows."""

_templates = cache(environment)


def render_report(result: Any) -> bytes:
    """A self-contained HTML page, in UTF-8, for the result of a verb."""
    if type(result) not in _KINDS:
        raise UsageError(
            "a report needs the whole result of identify, search, compare, cluster, audit, "
            f"evaluate or inspect, not a {type(result).__name__}"
        )
    verb, gather = _KINDS[type(result)]
    template = _templates().get_template(f"{verb}.html")
    context = gather(result, Album(result.run))
    page = template.render(context, result=result, run=result.run, now=datetime.now(UTC))
    return page.encode(errors="backslashreplace")


def write_report(result: object, path: str | os.PathLike[str]) -> None:
    """Write a verb's result as one HTML file that opens offline."""
    content = render_report(result)
    with atomic_write(path) as file:
        file.write(content)
