"""Bringing manifests and the pictures of canvases into the cache."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from samehand.errors import PageError
from samehand.io.download import BusyError, RefusedError, cache_path, caching, fetch, get
from samehand.io.formats import MAX_PIXELS, sniff
from samehand.io.iiif.canvas import Canvas, Painting, picture_key
from samehand.io.iiif.jsonld import Resource, read_json
from samehand.io.iiif.largest import checked, decoded, encoded, image_size, largest_image
from samehand.io.iiif.service import Request

_FRESH_SECONDS = 7 * 24 * 3600
"""How long a cached manifest is used without asking again. Images are kept for good."""
_MIN_STAND_IN = 0.9
"""Of the canvas's width. A smaller copy does not stand in for a service that may come back."""


def fetch_source(url: str) -> Resource | None:
    """Download what the user named. Returns a manifest's JSON, or None for an image or PDF."""
    if Request.parse(url):
        return None
    path = cache_path(url)
    if not path.exists():
        return _download_source(url, path)
    document = _json_in(path)
    if document is not None and time.time() - path.stat().st_mtime > _FRESH_SECONDS:
        with suppress(PageError):  # Work goes on offline, from the copy that we have.
            return _download_source(url, path)
    return document


def _download_source(url: str, path: Path) -> Resource | None:
    with caching(path) as file:
        fetch(url, file)
        return _json_in(Path(file.name))


def _json_in(path: Path) -> Resource | None:
    with path.open("rb") as file:
        return None if sniff(file) else read_json(file)


def fetch_image(source: str, canvas: Canvas | None) -> Path:
    """The cached file of the image at `source`, or of the `canvas` that it stands for."""
    path = cache_path(picture_key(source, canvas))
    if not path.exists():
        with caching(path) as file:
            if canvas and len(canvas.paintings) > 1:
                file.write(encoded(_composed(canvas)))
            else:
                _save(canvas.paintings[0] if canvas else Painting(source), canvas, file)
    return path


def _save(painting: Painting, canvas: Canvas | None, file: BinaryIO) -> None:
    if Request.parse(painting.address):
        file.write(_content(painting, canvas.size[0] if canvas and canvas.size else 0))
        return
    fetch(painting.address, file)  # Straight to disk, as it may be a master file.
    with Path(file.name).open("rb") as written:
        if sniff(written) in (None, "JPEG"):
            checked(written.read())


def _content(painting: Painting, width: int) -> bytes:
    """An image from its service, or else from its own address. It should be about `width` wide."""
    if not (request := Request.parse(painting.address)):
        return checked(get(painting.address)[0])
    try:
        return largest_image(request)
    except PageError as failure:
        may_pass = isinstance(failure, BusyError) or not isinstance(failure, RefusedError)
        if painting.fallback:
            with suppress(PageError):
                content = checked(get(painting.fallback)[0])
                if not may_pass or image_size(content)[0] >= _MIN_STAND_IN * width:
                    return content
        raise


def _composed(canvas: Canvas) -> Image.Image:
    """Several images, each in its place, at the resolution of the one that covers most."""
    assert canvas.size is not None
    layers = []
    for painting in canvas.paintings:
        target = painting.target or (0, 0, *canvas.size)
        layers.append((painting, target, _content(painting, target[2])))
    main, target, content = max(layers, key=lambda layer: math.prod(layer[1][2:]))
    scale = (main.crop[2] if main.crop else image_size(content)[0]) / target[2]
    scale = min(scale, math.sqrt(MAX_PIXELS / math.prod(canvas.size)))
    width, height = (max(1, int(side * scale + 1e-6)) for side in canvas.size)
    picture = Image.new("RGB", (width, height), "white")
    for painting, target, content in layers:
        image = decoded(content)
        if painting.crop:
            x, y, w, h = painting.crop
            image = image.crop((x, y, min(x + w, image.width), min(y + h, image.height)))
        x, y, w, h = (round(n * scale) for n in target)
        size = min(max(w, 1), 2 * width), min(max(h, 1), 2 * height)
        picture.paste(image.resize(size, Image.Resampling.LANCZOS), (x, y))
    return picture
