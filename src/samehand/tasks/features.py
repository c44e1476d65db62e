"""The vectors that the model compares, and their files."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np

from samehand.arrays import Floats
from samehand.errors import SamehandError, UsageError
from samehand.files import atomic_write
from samehand.model.corpus import Corpus
from samehand.neighbours import Metric
from samehand.pages.page import Page
from samehand.pages.tables import write_csv
from samehand.tasks.reading import Options, Pages, Reader
from samehand.tasks.results import Run


@dataclass(frozen=True, slots=True)
class Features:
    """One vector for each page, before any adapting."""

    corpus: Corpus = field(repr=False)
    run: Run = field(repr=False)

    @property
    def pages(self) -> Sequence[Page]:
        """The pages that could be read and have writing."""
        return self.corpus.pages

    @property
    def vectors(self) -> Floats:
        """(pages, width) float32."""
        return self.corpus.vectors

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column."""
        return self.run.model.names

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an `.npz` or a `.csv`."""
        corpus = self.corpus
        if check_suffix(path) == ".csv":
            rows = zip(corpus.pages, corpus.vectors, strict=True)
            cells = ([page.name, page.writer, *vector] for page, vector in rows)
            write_csv(path, ["page", "writer", *self.names], cells)
            return
        with atomic_write(path) as file:
            np.savez(
                file,
                pages=[page.name for page in corpus.pages],
                keys=[page.key for page in corpus.pages],
                writers=[writer or "" for writer in corpus.writers],
                documents=[document or "" for document in corpus.documents],
                vectors=corpus.vectors,
                names=self.names,
                letters=corpus.letters,
                lengths=corpus.lengths,
                metric=corpus.metric,
                model=self.run.model.fingerprint,
            )


def features(pages: Pages, *, scheduler: str | None = None, **options: Unpack[Options]) -> Features:
    """Describe each page as the model does, here or on the workers of a Dask `scheduler`."""
    reader = Reader(options, scheduler)
    return Features(reader.read(pages)[0], reader.run())


def check_suffix(path: str | os.PathLike[str]) -> str:
    """The format that a features file is to have."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", ".csv"):
        raise UsageError(f"features are written as .npz or .csv, but the name given is {path}")
    return suffix


def load_vectors(path: str | os.PathLike[str], metric: Metric | None) -> tuple[Corpus, str | None]:
    """The pages in anybody's `.npz`, and the fingerprint of the model if it is one of ours."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        vectors = np.asarray(arrays["vectors"], np.float32)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SamehandError(
            f"cannot read {path} as an .npz of plain numbers and strings: {error}"
        ) from error
    except KeyError:
        raise SamehandError(f"{path} has no array 'vectors', only {list(arrays)}") from None
    if vectors.ndim != 2 or vectors.size == 0 or not np.isfinite(vectors).all():
        raise SamehandError(f"'vectors' in {path} must be a table of finite numbers, a row a page")
    for key in arrays.keys() & {"pages", "keys", "writers", "documents", "letters", "lengths"}:
        if arrays[key].shape != (len(vectors),):
            raise SamehandError(f"'{key}' in {path} needs one entry for each of its vectors")
    metric = metric or (arrays["metric"].item() if "metric" in arrays else None)
    if metric is None:
        raise UsageError(f"{path} does not say how to compare: give --metric l1, l2 or cosine")

    def texts(key: str, otherwise: Sequence[str]) -> Sequence[str]:
        return arrays[key].astype(str).tolist() if key in arrays else otherwise

    rows = [f"{path}[{row}]" for row in range(len(vectors))]
    unknown, unmeasured = [""] * len(vectors), np.full(len(vectors), np.nan, np.float32)
    names = texts("pages", rows)
    # Names that repeat cannot be identities.
    keys = texts("keys", names if len(set(names)) == len(names) else rows)
    columns = zip(names, keys, texts("writers", unknown), texts("documents", unknown), strict=True)
    pages = [Page(name, key, None, None, w or None, d or None) for name, key, w, d in columns]
    letters, lengths = arrays.get("letters", unmeasured), arrays.get("lengths", unmeasured)
    fingerprint = str(arrays["model"]) if "model" in arrays else None
    return Corpus(pages, vectors, letters, lengths, metric), fingerprint
