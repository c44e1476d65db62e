"""The model file: an `.npz` archive of plain arrays, with a JSON header and never a pickle."""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from tokenize import TokenError
from typing import Any

import numpy as np

from samehand.errors import ModelError
from samehand.model.calibration import Calibration
from samehand.model.projection import Projection
from samehand.version import __version__

FORMAT = 1
MAX_BYTES = 256 * 2**20
"""Packed or unpacked: fifty times the shipped model."""
FIELDS = ("method", "extraction", "radius", "trained_on", "projections", "calibration")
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


def pack(
    projections: tuple[Projection, ...], calibration: Calibration | None, **header: Any
) -> bytes:
    """The file for a model's `FIELDS`. The same model always gives the same bytes."""
    header |= {"format": FORMAT, "release": __version__, "projections": len(projections)}
    arrays = {"header": np.array(json.dumps(header, sort_keys=True))}
    parts = {f"projection{n}": part for n, part in enumerate(projections)}
    for prefix, part in (parts | {"calibration": calibration}).items():
        if part is not None:
            arrays |= {f"{prefix}.{key.name}": getattr(part, key.name) for key in fields(part)}
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def unpack(content: bytes, name: str) -> dict[str, Any]:
    """A model's `FIELDS` from its file."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > MAX_BYTES:
                raise ValueError("too large")
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            header = json.loads(archive["header"].item())
            if header["format"] > FORMAT:
                raise ModelError(
                    f"the model {name} comes from a newer release, samehand {header['release']}. "
                    f"This is {__version__}: upgrade to use it."
                )
            return _fields(header, dict(archive))
    except ARCHIVE_ERRORS as error:
        raise ModelError(
            f"{name} is not a samehand model, or is damaged. Copy it again, or train a new one."
        ) from error


def _fields(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    def part(prefix: str) -> dict[str, Any]:
        found = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(prefix)}
        return {key: value if value.ndim else value.item() for key, value in found.items()}

    projections = tuple(Projection(**part(f"projection{n}.")) for n in range(header["projections"]))
    if len(projections) not in {"default": (2,), "olbp": (0, 1)}[header["method"]]:
        raise ValueError("wrong number of projections")
    for projection in projections:
        shape = len(projection.mean), len(projection.scale)
        if projection.matrix.shape != shape or not np.isfinite(projection.scale).all():
            raise ValueError("malformed projection")
    calibration = part("calibration.")
    return {key: header[key] for key in FIELDS[:4]} | {
        "projections": projections,
        "calibration": Calibration(**calibration) if calibration else None,
    }
