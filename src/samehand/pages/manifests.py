"""The canvases of a IIIF Presentation 2 or 3 manifest, as pages."""

from collections import Counter
from typing import Any

from samehand.errors import PageError
from samehand.io.download import is_url
from samehand.io.formats import MAX_FRAMES
from samehand.io.iiif import MALFORMED, NOT_A_MANIFEST, api_version, as_list, first, type_of
from samehand.pages.fragments import part_of, split_fragment
from samehand.pages.page import Page, Skipped


def canvas_pages(manifest: dict[str, Any], name: str) -> list[Page | Skipped]:
    """One entry for each canvas, in order. An `info.json` counts as a manifest of one."""
    if type_of(manifest) == "Collection":
        raise PageError("this is a IIIF collection; give the address of one of its manifests")
    try:
        if manifest.get("protocol") == "http://iiif.io/api/image":
            return [_page(name, {"service": manifest})]
        sequence = first(manifest.get("sequences"))
        canvases = sequence["canvases"] if sequence else manifest["items"]
        labels = [_label(c.get("label")) or f"canvas {n}" for n, c in enumerate(canvases, 1)]
    except MALFORMED as error:
        raise PageError(NOT_A_MANIFEST) from error
    if not 0 < len(canvases) <= MAX_FRAMES:
        raise PageError(f"the manifest has {len(canvases):,} canvases, not 1 to {MAX_FRAMES:,}")

    uses = Counter(labels)
    pages: list[Page | Skipped] = []
    for number, (canvas, label) in enumerate(zip(canvases, labels, strict=True), 1):
        shown = label if uses[label] == 1 else f"{label} ({number})"
        try:
            pages.append(_page(shown, _painting(canvas)))
        except MALFORMED:
            pages.append(Skipped(shown, "the canvas has no image"))
        except PageError as error:
            pages.append(Skipped(shown, str(error)))
    return pages


def _label(value: Any) -> str:
    """The first text of a string, a list, a version 2 `@value` or a version 3 language map."""
    value = first(value)
    if isinstance(value, dict):
        return _label(value.get("@value") or value.get("none") or next(iter(value.values()), None))
    text = "" if value is None else str(value)
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _painting(canvas: dict[str, Any]) -> dict[str, Any]:
    """The canvas's first image, or the default of a choice, with any `selector` of a part."""
    if "images" in canvas:
        image = first(canvas["images"])["resource"]
    else:
        annotations = [note for page in canvas["items"] for note in page.get("items", ())]
        bodies = [body for note in annotations for body in as_list(note.get("body"))]
        image = first([b for b in bodies if type_of(b) not in ("TextualBody", "Sound", "Video")])
    if type_of(image) == "Choice":
        image = image.get("default") or first(image.get("items") or image["item"])
    if type_of(image) != "SpecificResource":
        return dict(image)
    whole = image.get("source") or image["full"]
    described = {"id": whole} if isinstance(whole, str) else dict(whole)
    return described | {"selector": image.get("selector")}


def _page(name: str, image: dict[str, Any]) -> Page:
    url, fragment = split_fragment(image.get("id") or image.get("@id") or "")
    # The resource is often a reduced copy, so its service comes first, unless `#xywh=` counts
    # the resource's own pixels.
    if not fragment.region:
        url = _service_address(image) or url
    if not url:
        raise PageError("the canvas has no image")
    if not is_url(url):
        raise PageError("the address of its image does not begin with http:// or https://")
    scheme, _, rest = url.partition(":")
    return part_of(Page(name, f"{scheme.lower()}:{rest}"), None, fragment.region)


def _service_address(image: dict[str, Any]) -> str | None:
    """The request to an image's service for what the canvas shows, such as half of an opening."""
    selectors = [s for s in as_list(image.get("selector")) if type_of(s) == "ImageApiSelector"]
    part = first(selectors) or {}
    region, rotation = part.get("region", "full"), part.get("rotation", 0)
    for service in as_list(image.get("service")):
        if isinstance(service, dict) and (version := api_version(service)):
            base = (service.get("id") or service["@id"]).removesuffix("/info.json").rstrip("/")
            return f"{base}/{region}/{'max' if version == 3 else 'full'}/{rotation}/default.jpg"
    return None
