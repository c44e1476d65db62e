"""A page of W3C Web Annotations, as IIIF Presentation 3 has them: one for each hand on a canvas."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from samehand.exporting.attribution import Mark, MarkedPage, corners, display_name
from samehand.exporting.checksum import PLACEHOLDER, with_checksum
from samehand.exporting.documents import in_image, legal
from samehand.pages.page import Box


def iiif_json(
    marked_pages: Sequence[MarkedPage],
    targets: Sequence[str],
    address: str,
    title: str,
    *,
    is_own: bool,
) -> bytes:
    """The annotations of all the pages, whose canvases or images are the `targets`.

    Ids are fragments of `address`. If that `is_own`, and not borrowed, it is the file's id.
    """
    pairs = zip(marked_pages, targets, strict=True)
    found = (annotation for marked, target in pairs for annotation in _annotations(marked, target))
    # An id comes from the content, so that another export never gives it to a different annotation.
    items = [{"id": f"{address}#hand-{_digest(item)}", **item} for item in found]
    items[-1]["id"] = f"{address}#{PLACEHOLDER}"  # JSON has no comment to hold the checksum.
    document = {
        "@context": "http://iiif.io/api/presentation/3/context.json",
        "id": address if is_own else f"{address}#hands-{_digest(items)}",
        "type": "AnnotationPage",
        "label": {"en": [legal(f"The hands of {title}")]},
        "items": items,
    }
    return with_checksum(json.dumps(document, ensure_ascii=False, indent=1).encode() + b"\n")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def tags_of(mark: Mark) -> list[str]:
    """What a mark's annotation says: its hand, and its kind unless that is `main`. Or nothing."""
    hand = [display_name(mark.hand)] if mark.hand else []
    return hand if mark.kind in (None, "main") else [*hand, str(mark.kind)]


def _annotations(marked: MarkedPage, target: str) -> Iterator[dict[str, Any]]:
    for mark in marked.marks:
        if tags := tags_of(mark):
            box = _on_canvas(mark.region, marked)
            yield {
                "type": "Annotation",
                "motivation": "tagging",
                "body": [
                    {"type": "TextualBody", "format": "text/plain", "value": legal(tag)}
                    for tag in tags
                ],
                "target": target + ("#xywh=" + ",".join(map(str, box)) if box else ""),
            }


def _on_canvas(region: Box | None, marked: MarkedPage) -> Box | None:
    """A region in the canvas's units, which need not be the pixels of the image that was read."""
    canvas = marked.page.canvas
    if region is None:  # Viewers draw an annotation only if it has a box.
        return Box(0, 0, *canvas.size) if canvas and canvas.size else None
    assert marked.transcript is not None
    points = in_image(corners(region), marked.transcript).astype(float)
    if canvas and canvas.size:
        shown, place = (0, 0, *marked.transcript.size), (0, 0, *canvas.size)
        if len(canvas.paintings) == 1:  # Several images were put together as the whole canvas.
            shown, place = canvas.paintings[0].crop or shown, canvas.paintings[0].target or place
        points = place[:2] + ((points - shown[:2]) / shown[2:]).clip(0, 1) * place[2:]
    start, end = np.rint(points[[0, 2]]).astype(int)
    return Box(*start.tolist(), *np.maximum(end - start, 1).tolist())
