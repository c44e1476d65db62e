"""What the reports of `compare`, `identify` and `search` show."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from samehand.evidence.ratios import Basis
from samehand.pages.page import Page
from samehand.progress import track
from samehand.report.album import Album, embedded
from samehand.report.charts import rose, score_chart, slant_chart
from samehand.report.drawing import Plates, full_colour, stroke_picture
from samehand.tasks.compare import Comparisons
from samehand.tasks.explaining.explain import Leaf, explain
from samehand.tasks.identify import Identifications
from samehand.tasks.search import Rankings

_EXPLAINED = 4  # pairs or queries; each takes a few seconds, and up to two megabytes
_LISTED = 1000  # rows of a table
_HASHED = 2000  # files
_RIVALS = 5  # known writers pictured for each query
_PICTURED_QUERIES, _PICTURED_MATCHES = 10, 11
_LISTED_MATCHES = 100  # for one query
_PLATE_WIDTH = 1100  # pixels; 330 dpi in a printed column, and full width on a screen
_THUMBNAIL = 320  # pixels


def explained(basis: Basis, album: Album) -> dict[str, Any]:
    """The pictures and plots that explain one pair."""
    explanation = explain(basis, album.run)
    plates, sides = Plates(explanation, _PLATE_WIDTH), explanation.sides

    def shown(leaf: Leaf) -> dict[str, Any]:
        page, coloured = leaf.page, plates.map(leaf)
        return {
            "page": page,
            "trouble": leaf.trouble,
            "picture": leaf.exhibit and embedded(plates.page(leaf.exhibit), 60),
            "thumbnail": None if leaf.exhibit else album.thumbnails([page], _THUMBNAIL)[page.key],
            "map": coloured and embedded(coloured),
            "full_colour": None if leaf.effects is None else full_colour(leaf.effects),
        }

    directions = {
        n: side.directions for n, side in zip("AB", sides, strict=True) if side.directions
    }
    scores = None
    if basis.evidence is not None and basis.score is not None:
        scores = score_chart(basis.evidence.calibration, basis.score)
    return {
        "sides": sides,
        "leaves": [[shown(leaf) for leaf in side.leaves] for side in sides],
        "unmapped": explanation.unmapped,
        "strokes": [
            [embedded(stroke_picture(s.exhibits[0], at)) for s, at in zip(sides, pair, strict=True)]
            for pair in explanation.strokes
        ],
        "slants": slant_chart(directions) if directions else None,
        "rose": rose(directions) if directions else None,
        "scores": scores,
    }


def comparisons(result: Comparisons, album: Album) -> dict[str, Any]:
    """The first pairs are listed, and the very first explained."""
    listed = result[:_LISTED]
    return {
        "listed": listed,
        "explained": _explain_all([pair.basis for pair in listed[:_EXPLAINED]], album),
        "populations": list(dict.fromkeys(pair.population for pair in listed if pair.population)),
        **_inputs((pair.basis for pair in listed), [], album),
    }


def identifications(result: Identifications, album: Album) -> dict[str, Any]:
    """The first queries are listed, and the very first explained against their nearest writer."""
    listed = result[:_LISTED]
    detailed = [answer for answer in listed if answer.candidates][:_EXPLAINED]
    rivals = [c.basis.second[0] for answer in detailed for c in answer.candidates[:_RIVALS]]
    return {
        "listed": listed,
        "detailed": detailed,
        "explained": _explain_all([answer.candidates[0].basis for answer in detailed], album),
        "rivals": _RIVALS,
        "excerpts": album.excerpts([*(answer.query for answer in detailed), *rivals]),
        "populations": list(dict.fromkeys(a.population for a in listed if a.population)),
        **_inputs(
            (c.basis for answer in listed for c in answer.candidates[:_RIVALS]),
            [answer.query for answer in listed],
            album,
        ),
    }


def rankings(result: Rankings, album: Album) -> dict[str, Any]:
    """The first queries are pictured with their nearest pages, and more are listed."""
    pictured = result[:_PICTURED_QUERIES]
    matches = [match.page for ranking in pictured for match in ranking.matches[:_PICTURED_MATCHES]]
    return {
        "pictured": pictured,
        "listed": result[_PICTURED_QUERIES:_LISTED],
        "pictured_matches": _PICTURED_MATCHES,
        "listed_matches": _LISTED_MATCHES,
        "excerpts": album.excerpts([*(ranking.query for ranking in pictured), *matches]),
    }


def _explain_all(bases: list[Basis], album: Album) -> list[dict[str, Any]]:
    return [explained(basis, album) for basis in track(bases, "Explaining", len(bases))]


def _inputs(bases: Iterable[Basis], queries: list[Page], album: Album) -> dict[str, Any]:
    """The pages behind the ratios that are shown, with their hashes."""
    pages = {page.key: page for page in queries}
    for basis in bases:
        if len(pages) > _HASHED:
            break
        pages |= {page.key: page for page in (*basis.first, *basis.second)}
    hashed = list(islice(pages.values(), _HASHED))
    return {"inputs": hashed, "hashes": album.hashes(hashed), "more_inputs": len(pages) > _HASHED}
