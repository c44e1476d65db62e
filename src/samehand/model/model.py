"""The model: how a page becomes a vector, and how vectors are compared."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

from samehand.descriptors.olbp import DEFAULT_RADIUS, FEATURE_NAMES
from samehand.errors import ModelError
from samehand.files import atomic_write
from samehand.model import storage
from samehand.model.calibration import Calibration
from samehand.model.projection import Projection
from samehand.neighbours import Metric

Method: TypeAlias = Literal["default", "olbp"]

EXTRACTION: dict[str, int] = {"default": 1, "olbp": 1}
"""The version of each method's code from page to descriptor. Raise it when their values change."""

_SHIPPED = Path(__file__).with_name("default.model")


@dataclass(frozen=True, eq=False)
class Model:
    """A method with what it has learnt. Get one from `Model.load` or `samehand.train`."""

    method: Method
    extraction: int
    projections: tuple[Projection, ...] = field(default=(), repr=False)
    """The default method has two, normalised and as scanned. The paper's has one or none."""
    radius: float | None = None
    """Of the paper's operator."""
    calibration: Calibration | None = field(default=None, repr=False)
    trained_on: dict[str, Any] = field(default_factory=dict)
    name: str = "unsaved model"
    """How it is shown: `default`, `olbp` or its path."""

    @staticmethod
    def load(model: "str | os.PathLike[str] | Model" = "default") -> "Model":
        """`default`, `olbp` (the paper's 327 features, untrained) or the model in a file."""
        if isinstance(model, Model):
            return model
        if model == "default":
            return _shipped()
        if model == "olbp":
            return Model("olbp", EXTRACTION["olbp"], radius=DEFAULT_RADIUS, name="olbp")
        try:
            with Path(model).expanduser().open("rb") as file:
                content = file.read(storage.MAX_BYTES + 1)
        except OSError as error:
            raise ModelError(
                f"cannot read the model {model}: {error.strerror}. "
                "Give 'default', 'olbp' or a file that 'samehand train' wrote."
            ) from error
        return Model.from_bytes(content, os.fspath(model))

    @staticmethod
    def from_bytes(content: bytes, name: str) -> "Model":
        """The model in a file's content. `name` is for messages."""
        return Model(**storage.unpack(content, name), name=name)

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        return storage.pack(**{key: getattr(self, key) for key in storage.FIELDS})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, whole or not at all."""
        with atomic_write(path) as file:
            file.write(self.to_bytes())

    @property
    def metric(self) -> Metric:
        """How its vectors are compared."""
        return "views" if self.method == "default" else "l1"

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each number in a vector."""
        views = ("normalised", "scanned") if self.method == "default" else ("component",)
        projected = zip(views, self.projections, strict=False)
        names = [f"{view}_{n + 1}" for view, part in projected for n in range(len(part.scale))]
        return tuple(names or FEATURE_NAMES)

    @property
    def width(self) -> int:
        """How many numbers a vector has."""
        return len(self.names)

    @property
    def outdated(self) -> bool:
        """Whether it expects other extraction code, and so cannot read new pages."""
        return self.extraction != EXTRACTION[self.method]

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 that is equal exactly where two models' vectors may be compared."""
        digest = hashlib.sha256(f"{self.method} {self.extraction} {self.radius}".encode())
        for projection in self.projections:
            for array in projection.mean, projection.matrix, projection.scale:
                digest.update(array.tobytes())
        return digest.hexdigest()


@cache
def _shipped() -> Model:
    return Model.from_bytes(_SHIPPED.read_bytes(), "default")
