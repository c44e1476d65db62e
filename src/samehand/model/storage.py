"""The model file: an `.npz` of plain arrays with a JSON header, as docs/formats.md describes it.

Only this module knows the names in the file, so the code's own names may change freely. To change
the file, raise `FORMAT` and add a step to `_MIGRATIONS`.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from tokenize import TokenError
from typing import Any, TypeAlias

import numpy as np

from samehand.descriptors.versions import DESCRIPTOR_VERSIONS
from samehand.errors import ModelError
from samehand.model.calibration import SCORE_EDGES, Calibration
from samehand.model.encoders import DefaultEncoder, Encoder, OlbpEncoder
from samehand.model.projection import Projection
from samehand.version import __version__

FORMAT = 2
MAX_BYTES = 256 * 2**20
"""Packed or unpacked: fifty times the shipped model."""
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What reading a damaged `.npz` can raise. One changed bit can mark it as encrypted."""

_Content: TypeAlias = dict[str, Any]
"""A file's header entries and arrays together, by name."""
_Schema: TypeAlias = dict[str, tuple[str, tuple[int | str, ...]]]
"""For each array's name in the file: the attribute that holds it, and its shape.

A word in a shape is a size that may be anything, but is the same wherever that word stands.
"""

_PROJECTION: _Schema = {
    "{}.mean": ("mean", ("features",)),
    "{}.matrix": ("matrix", ("features", "width")),
    "{}.scale": ("scale", ("width",)),
}
_CALIBRATION: _Schema = {
    "calibration.writers": ("writers", ()),
    "calibration.score_weights": ("score_weights", (3,)),
    "calibration.gap_weights": ("gap_weights", (3,)),
    "calibration.noise": ("noise", ()),
    "population.outlier_distance": ("outlier_distance", ()),
    "population.vectors": ("vectors", ("pages", "width")),
    "population.letters": ("letters", ("pages",)),
    "population.hands": ("hands", ("pages",)),
    "held_out.same_scores": ("same_scores", (len(SCORE_EDGES) - 1,)),
    "held_out.different_scores": ("different_scores", (len(SCORE_EDGES) - 1,)),
    "held_out.cllr": ("cllr", ()),
    "held_out.equal_error_rate": ("equal_error_rate", ()),
    "held_out.misleading_same": ("misleading_same", ()),
    "held_out.misleading_different": ("misleading_different", ()),
}


def pack(
    encoder: Encoder,
    descriptor: int | None,
    calibration: Calibration | None,
    trained_on: dict[str, Any],
) -> bytes:
    """A model's file. The same model always gives the same bytes."""
    if descriptor is None:
        raise ModelError("these vectors came from a file without their model, so there is none")
    header = {
        "format": FORMAT,
        "release": __version__,
        "method": encoder.method,
        "descriptor": descriptor,
        "radius": encoder.radius,
        "projections": list(encoder.projections),
        "calibrated": calibration is not None,
        "trained_on": trained_on,
    }
    arrays = {"header": np.array(json.dumps(header, sort_keys=True))}
    for part, projection in encoder.projections.items():
        arrays |= {key.format(part): getattr(projection, a) for key, (a, _) in _PROJECTION.items()}
    if calibration is not None:
        arrays |= {key: getattr(calibration, a) for key, (a, _) in _CALIBRATION.items()}
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack(file: bytes, name: str) -> tuple[Encoder, int, Calibration | None, dict[str, Any]]:
    """The arguments that `pack` was given, from a file of this or any earlier format."""
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > MAX_BYTES:
                raise ValueError("too large")
        with np.load(io.BytesIO(file), allow_pickle=False) as archive:
            content: _Content = json.loads(archive["header"].item())
            _refuse_newer(content, name, content["format"] > FORMAT)
            content |= archive
        for version in range(content["format"], FORMAT):
            content = _MIGRATIONS[version](content)
        descriptor, latest = content["descriptor"], DESCRIPTOR_VERSIONS.get(content["method"])
        _refuse_newer(content, name, latest is None or descriptor > latest)
        calibration = Calibration(**_read(content, _CALIBRATION)) if content["calibrated"] else None
        return _encoder(content), descriptor, calibration, content["trained_on"]
    except ARCHIVE_ERRORS as error:
        raise ModelError(
            f"{name} is not a samehand model, or is damaged. Copy it again, or train a new one."
        ) from error


def _refuse_newer(content: _Content, name: str, newer: bool) -> None:
    if newer:
        raise ModelError(
            f"the model {name} comes from a newer release, samehand {content['release']}. "
            f"This is {__version__}: upgrade to use it."
        )


def _encoder(content: _Content) -> Encoder:
    parts = {p: Projection(**_read(content, _PROJECTION, p)) for p in content["projections"]}
    if content["method"] == "olbp":
        return OlbpEncoder(content["radius"], parts["component"] if parts else None)
    return DefaultEncoder(parts["normalised"], parts["scanned"])


def _read(content: _Content, schema: _Schema, part: str = "") -> dict[str, Any]:
    """A schema's arrays by attribute, once they prove to be finite and of the right shapes."""
    sizes: dict[int | str, int] = {}
    found = {}
    for key, (attribute, shape) in schema.items():
        array = content[key.format(part)]
        named = zip(shape, array.shape, strict=True)
        wanted = tuple(
            sizes.setdefault(size, n) if isinstance(size, str) else size for size, n in named
        )
        if array.shape != wanted or not np.isfinite(array).all():
            raise ValueError(f"{key} is malformed")
        found[attribute] = array if shape else array.item()
    return found


def _from_format_1(old: _Content) -> _Content:
    """Format 1 numbered its projections, and kept the population and figures in `calibration`."""
    parts = ["component"] if old["method"] == "olbp" else ["normalised", "scanned"]
    parts = parts[: old["projections"]]
    renamed = {"extraction": "descriptor", "calibration.strange": "population.outlier_distance"}
    for number, part in enumerate(parts):
        renamed |= {f"projection{number}.{a}": f"{part}.{a}" for a in ("mean", "matrix", "scale")}
    for key in "vectors", "letters", "hands":
        renamed[f"calibration.{key}"] = f"population.{key}"
    rates = "equal_error_rate", "misleading_same", "misleading_different"
    for key in "same_scores", "different_scores", "cllr", *rates:
        renamed[f"calibration.{key}"] = f"held_out.{key}"
    new = {renamed.get(key, key): value for key, value in old.items()}
    return new | {"projections": parts, "calibrated": "calibration.writers" in old}


_MIGRATIONS: dict[int, Callable[[_Content], _Content]] = {1: _from_format_1}
"""For each earlier format, the step to the next."""
