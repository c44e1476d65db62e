"""What the report of `identify` shows."""

from typing import Any

from samehand.report.evidence import EXPLAINED, LISTED, explain_all, inputs
from samehand.report.pictures import PagePictures
from samehand.tasks.identify import Identifications

_NEAREST_WRITERS = 5  # Known writers pictured for each query.


def context(result: Identifications, pictures: PagePictures) -> dict[str, Any]:
    """The first queries are listed, and the very first explained against their nearest writer."""
    listed = result[:LISTED]
    detailed = [answer for answer in listed if answer.candidates][:EXPLAINED]
    rivals = [
        c.basis.second[0] for answer in detailed for c in answer.candidates[:_NEAREST_WRITERS]
    ]
    return {
        "listed": listed,
        "detailed": detailed,
        "explained": explain_all([answer.candidates[0].basis for answer in detailed], pictures),
        "rivals": _NEAREST_WRITERS,
        "excerpts": pictures.excerpts([*(answer.query for answer in detailed), *rivals]),
        "populations": list(dict.fromkeys(a.population for a in listed if a.population)),
        **inputs(
            (c.basis for answer in listed for c in answer.candidates[:_NEAREST_WRITERS]),
            [answer.query for answer in listed],
            pictures,
        ),
    }
