"""Tells who wrote a page of handwriting, how sure that is, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samehand.errors import SamehandError
from samehand.version import __version__

if TYPE_CHECKING:
    from samehand.collection.collection import Collection
    from samehand.descriptors.lbp import lbp
    from samehand.descriptors.olbp import FEATURE_NAMES, olbp_features
    from samehand.model.model import Model
    from samehand.tasks.audit import audit
    from samehand.tasks.cluster import cluster
    from samehand.tasks.compare import compare
    from samehand.tasks.evaluate import evaluate
    from samehand.tasks.experiments.experiment import experiment
    from samehand.tasks.export import export
    from samehand.tasks.features import features
    from samehand.tasks.identify import identify
    from samehand.tasks.index import index
    from samehand.tasks.inspect import inspect
    from samehand.tasks.letters import letters
    from samehand.tasks.more_by import more_by
    from samehand.tasks.search import search
    from samehand.tasks.train import train
    from samehand.tasks.transformer import Transformer
    from samehand.tasks.verify import verify

# Imported on first use, so that `samehand --help` does not wait for NumPy, numba and OpenCV.
_HOMES = {
    "Collection": "collection.collection",
    "FEATURE_NAMES": "descriptors.olbp",
    "Model": "model.model",
    "Transformer": "tasks.transformer",
    "audit": "tasks.audit",
    "cluster": "tasks.cluster",
    "compare": "tasks.compare",
    "evaluate": "tasks.evaluate",
    "experiment": "tasks.experiments.experiment",
    "export": "tasks.export",
    "features": "tasks.features",
    "identify": "tasks.identify",
    "index": "tasks.index",
    "inspect": "tasks.inspect",
    "lbp": "descriptors.lbp",
    "letters": "tasks.letters",
    "more_by": "tasks.more_by",
    "olbp_features": "descriptors.olbp",
    "search": "tasks.search",
    "train": "tasks.train",
    "verify": "tasks.verify",
}

__all__ = [
    "FEATURE_NAMES",
    "Collection",
    "Model",
    "SamehandError",
    "Transformer",
    "__version__",
    "audit",
    "cluster",
    "compare",
    "evaluate",
    "experiment",
    "export",
    "features",
    "identify",
    "index",
    "inspect",
    "lbp",
    "letters",
    "more_by",
    "olbp_features",
    "search",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'samehand' has no attribute {name!r}")
    return getattr(import_module(f"samehand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
