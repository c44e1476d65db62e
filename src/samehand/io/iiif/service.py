"""An Image API service: which requests its `info.json` allows for an image."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from samehand.io.formats import MAX_PIXELS
from samehand.io.iiif.canvas import Rectangle
from samehand.io.iiif.jsonld import Resource, as_list, first, id_of, type_of

_FULL_SIZE = re.compile(
    r"(.+)/(full|square|(?:pct:)?[\d.,]+)/(full|max)/(!?[\d.]+)/(default|native)\.jpg"
)


class Tiling(NamedTuple):
    """A grid of tiles: their size, and how many times smaller than the image they are drawn."""

    width: int
    height: int
    factor: int = 1


def api_version(service: Resource) -> int | None:
    """The major version of the Image API that a service speaks, if it is one."""
    signs = f"{type_of(service)} {service.get('@context')} {service.get('profile')}"
    if versions := re.findall(r"(?:ImageService|iiif\.io/api/image/)([123])", signs):
        return int(max(versions))
    return 1 if "stanford.edu/iiif/image-api" in signs else None


def rectangle_of(region: str, size: tuple[int, int] | None) -> Rectangle:
    """The pixels that `x,y,w,h`, `pct:x,y,w,h`, `square` or `full` means in an image of `size`."""
    unit, _, numbers = region.rpartition(":")
    if "," in numbers and unit in ("", "pixel"):
        x, y, w, h = (round(float(number)) for number in numbers.split(","))
        return x, y, w, h
    if size is None:
        raise ValueError("the size of the whole is not given")
    if unit:
        shares = zip(numbers.split(","), size * 2, strict=True)
        x, y, w, h = (round(float(share) * side / 100) for share, side in shares)
        return x, y, w, h
    w, h = (min(size), min(size)) if region == "square" else size
    return (size[0] - w) // 2, (size[1] - h) // 2, w, h


@dataclass(frozen=True, slots=True)
class Request:
    """An image, or a region of it, that is wanted from a service at full size."""

    base: str
    version: int
    region: str = "full"
    rotation: str = "0"
    info: Resource = field(default_factory=dict)
    """The service's `info.json`, once it is known."""

    @classmethod
    def parse(cls, url: str) -> "Request | None":
        """The request that an address makes, if it is one for the full size."""
        if not (match := _FULL_SIZE.fullmatch(url)):
            return None
        base, region, size, rotation, quality = match.groups()
        return cls(base, 1 if quality == "native" else 3 if size == "max" else 2, region, rotation)

    @classmethod
    def to(cls, service: Resource, selector: Resource) -> "Request | None":
        """The request for what an `ImageApiSelector` picks, if the service is one for images."""
        version = api_version(service)
        base = id_of(service).removesuffix("/info.json").rstrip("/")
        if not version or not base:
            return None
        return cls(base, version, selector.get("region", "full"), str(selector.get("rotation", 0)))

    @property
    def address(self) -> str:
        """Its address at full size."""
        return self._address(self.region, "max" if self.version == 3 else "full", self.rotation)

    def _address(self, region: str, size: str, rotation: str) -> str:
        quality = "native" if self.version == 1 else "default"
        return f"{self.base}/{region}/{size}/{rotation}/{quality}.jpg"

    @property
    def image_size(self) -> tuple[int, int]:
        """The whole image's width and height."""
        return int(self.info["width"]), int(self.info["height"])

    @property
    def box(self) -> Rectangle:
        """The region in pixels, cut at the image's edges."""
        width, height = self.image_size
        x, y, w, h = rectangle_of(self.region, (width, height))
        return x, y, min(w, width - x), min(h, height - y)

    @property
    def is_static(self) -> bool:
        """Whether the service has only the sizes and tiles that it lists: compliance level 0."""
        features = [*self.info.get("extraFeatures", ()), *self._limits.get("supports", ())]
        return "level0" in str(first(self.info.get("profile"))) and "sizeByW" not in features

    @property
    def _limits(self) -> Resource:
        """Version 2 keeps them in its profile, and version 3 at the top."""
        parts = [self.info, *as_list(self.info.get("profile"))]
        return {key: v for part in parts if isinstance(part, dict) for key, v in part.items()}

    def largest_addresses(self) -> list[str]:
        """The ways to ask for the largest size that the service allows, best first."""
        _, _, width, height = self.box
        limits = self._limits
        max_width = float(limits.get("maxWidth", math.inf))
        scale = min(
            max_width / width,
            float(limits.get("maxHeight", max_width)) / height,
            math.sqrt(min(limits.get("maxArea", math.inf), MAX_PIXELS) / (width * height)),
        )
        # Before version 3, `full` is the unreduced image, and `max` came only with 2.1.
        sizes = ["max"] if self.version == 3 else ["full", "max"]
        if scale < 1 and (self.version < 3 or width * height > MAX_PIXELS):
            if self.is_static and (listed := self.listed_addresses()):
                return listed
            sizes = [f"{math.floor(width * scale + 1e-6)},", "max"]
        return [self._address(self.region, size, self.rotation) for size in sizes]

    def listed_addresses(self) -> list[str]:
        """The two largest sizes that the service lists for the whole image."""
        listed = self.info.get("sizes", ()) if self.region == "full" else ()
        sizes = sorted(((s["width"], s["height"]) for s in listed), reverse=True)[:2]
        # Before version 3, `w,` is the canonical form, but only `w,h` has to be served.
        forms = ["{},{}"] if self.version == 3 else ["{},", "{},{}"]
        return [self._address("full", f.format(*s), self.rotation) for s in sizes for f in forms]

    def listed_tiling(self) -> Tiling | None:
        """The finest grid of tiles that the service lists, within our limit on a page's pixels."""
        grids = as_list(self.info.get("tiles"))
        if "tile_width" in self.info:  # Version 1.1
            width, height = self.info["tile_width"], self.info.get("tile_height")
            factors = self.info.get("scale_factors")
            grids = [{"width": width, "height": height, "scaleFactors": factors}]
        _, _, w, h = self.box
        tilings = [
            Tiling(int(grid["width"]), int(grid.get("height") or grid["width"]), int(factor))
            for grid in grids
            for factor in grid.get("scaleFactors") or [1]
            if factor >= 1 and w * h <= MAX_PIXELS * factor**2
        ]
        return min(tilings, key=lambda tiling: (tiling.factor, -tiling.width), default=None)

    def tiles(self, tiling: Tiling) -> Iterator[tuple[str, Rectangle]]:
        """Each tile that touches the region: its address, and where it lies in the reduced image.

        The addresses are in the canonical form, which is the only one that a static service has.
        """
        (width, height), (left, top, w, h), factor = self.image_size, self.box, tiling.factor
        step_x, step_y = tiling.width * factor, tiling.height * factor
        rows = range(top - top % step_y, top + h, step_y)
        columns = range(left - left % step_x, left + w, step_x)
        for y, x in product(rows, columns):
            across, down = min(step_x, width - x), min(step_y, height - y)
            region = "full" if (across, down) == (width, height) else f"{x},{y},{across},{down}"
            across, down = math.ceil(across / factor), math.ceil(down / factor)
            size = f"{across},{down}" if self.version == 3 else f"{across},"
            yield self._address(region, size, "0"), (x // factor, y // factor, across, down)
