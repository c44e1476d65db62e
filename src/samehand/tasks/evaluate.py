"""How well does it work on my labelled pages?"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Unpack

import numpy as np

from samehand.arrays import Floats
from samehand.errors import SamehandError, UsageError
from samehand.evidence.validation import Validation, validate
from samehand.files import atomic_write, require_writable
from samehand.metrics import Codes, retrieval
from samehand.model.corpus import Corpus, encode, for_search, joined, overlapping
from samehand.neighbours import Metric, distance_blocks
from samehand.pages.page import Page
from samehand.progress import track
from samehand.tasks.features import load_vectors
from samehand.tasks.reading import Options, Pages, Reader
from samehand.tasks.results import Run

_MISTAKES = 12  # kept for the report


@dataclass(frozen=True, slots=True)
class Mistake:
    """A query whose nearest page is by another writer, and the nearest that is by its own."""

    query: Page
    wrong: Page
    wrong_distance: float
    right: Page
    right_distance: float


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Rates are in percent, and None where the set cannot support one."""

    top1: float | None
    map: float | None
    soft: dict[int, float | None]
    hard: dict[int, float | None]
    queries: int
    """How many had another page by their writer to find."""
    pages: int
    adapted: bool
    cllr: float | None
    equal_error_rate: float | None
    misleading_same: float | None
    """Same-writer pairs given a ratio under 1."""
    misleading_different: float | None
    """Different-writer pairs given a ratio over 1."""
    different_over_10: float | None
    """Different-writer pairs given a ratio of 10 or more."""
    validation: Validation | None = field(repr=False)
    mistakes: tuple[Mistake, ...] = field(repr=False)
    """The worst first."""
    first_ranks: tuple[int, ...] = field(repr=False)
    """For each query, the rank of the nearest page by its writer."""
    run: Run = field(repr=False)


def evaluate(
    pages: Pages,
    *,
    queries: Pages | None = None,
    metric: Metric | None = None,
    adapt: bool = True,
    write_matrix: str | os.PathLike[str] | None = None,
    write_truth: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Search `pages` with each of them in turn, or with `queries`, and score the rankings.

    Either may be an `.npz` with `vectors` and `writers`, which `metric` says how to compare.
    """
    if queries is not None and (write_matrix or write_truth):
        raise UsageError("the evaluator's matrix is of every page against all: leave out queries")
    for path in filter(None, (write_matrix, write_truth)):
        require_writable(path)
    reader = Reader(options)
    files = [_vectors_file(side, metric) for side in (pages, queries) if side is not None]
    if metric is not None and not all(files):
        raise UsageError("a metric applies only to an .npz; a model compares its own vectors")
    if queries is not None and files[0] and files[1] and None in (files[0][1], files[1][1]):
        _require_distinct_names(files[0][0], files[1][0])
    sides = [file[0] if file else side for file, side in zip(files, (pages, queries), strict=False)]
    corpora = reader.read(*(side for side in sides if side is not None))
    gallery, asked = corpora[0], corpora[-1]
    makers = {file[1] if file else reader.model.fingerprint for file in files}
    if len(makers) > 1 or asked.vectors.shape[1] != gallery.vectors.shape[1]:
        raise reader.failure("the queries and the pages were not described by the same model.")
    if makers != {reader.model.fingerprint} and options.get("model"):
        raise UsageError(f"these vectors were not made by the model {reader.model.name}")

    _, writers = encode(asked.writers, gallery.writers)
    _, documents = encode(asked.documents, gallery.documents)
    if writers[0].max() < 0 or writers[1].max() < 0:
        raise reader.need_writers("evaluating needs pages whose writers are known")
    query_vectors, vectors, adapted = for_search(asked, gallery, adapt=adapt)
    blocks = distance_blocks(query_vectors, vectors, gallery.metric)
    rows = track((row for block in blocks for row in block), "Ranking", len(asked))
    names = _evaluator_names(gallery) if write_matrix or write_truth else []
    if write_matrix:
        rows = _writing_matrix(rows, names, write_matrix)
    found = retrieval(
        (row[None] for row in rows),
        Codes(writers[0], documents=documents[0]),
        Codes(writers[1], documents=documents[1]),
        left_out=overlapping(asked.pages, gallery.pages),
    )
    if write_truth:
        _write_truth(names, gallery, write_truth)
    if found.top1 is None:
        reader.notes.append(
            "There is nothing to score: that needs two writers, and two pages by one of them "
            "from different documents."
        )

    validation = None
    if makers == {reader.model.fingerprint} and gallery.metric == reader.model.metric:
        both = joined([gallery, asked])
        validation = validate(reader.model, both, both.find(asked.pages), np.arange(len(gallery)))
    elif gallery.metric == "views" and None not in makers:
        reader.notes.append("To measure ratios too, give the --model that made these vectors.")
    errors = sorted(found.errors, key=lambda error: error.wrong_distance - error.right_distance)[
        :_MISTAKES
    ]
    mistakes = tuple(
        Mistake(asked.pages[query], gallery.pages[wrong], near, gallery.pages[right], far)
        for query, wrong, near, right, far in errors
    )
    return Evaluation(
        top1=found.top1,
        map=found.map,
        soft=found.soft,
        hard=found.hard,
        queries=found.queries,
        pages=len(gallery),
        adapted=adapted,
        cllr=validation.cllr if validation else None,
        equal_error_rate=validation.equal_error_rate if validation else None,
        misleading_same=validation.misleading_same if validation else None,
        misleading_different=validation.misleading_different if validation else None,
        different_over_10=validation.different_over_10 if validation else None,
        validation=validation,
        mistakes=mistakes,
        first_ranks=found.first_ranks,
        run=reader.run(adapted=adapted),
    )


def _vectors_file(side: Pages, metric: Metric | None) -> tuple[Corpus, str | None] | None:
    path = side[0] if isinstance(side, list | tuple) and len(side) == 1 else side
    if isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".npz"):
        return load_vectors(path, metric)
    return None


def _require_distinct_names(gallery: Corpus, queries: Corpus) -> None:
    """A name is an identity, so a query would be taken for the page that merely shares its name."""
    for query, row in enumerate(gallery.find(queries.pages).tolist()):
        if row >= 0 and not np.array_equal(gallery.vectors[row], queries.vectors[query]):
            raise SamehandError(
                f"both files have a page {queries.pages[query].name}, with different vectors. "
                "Give the queries names of their own in 'pages', or leave that array out."
            )


def _evaluator_names(corpus: Corpus) -> list[str]:
    """Names for the ICDAR 2019 evaluator, which allows no quoting and cuts at the first dot."""
    names = [re.sub(r"^[^\w]|[^\w.\- ]", "_", PurePath(page.name).name) for page in corpus.pages]
    if len({name.partition(".")[0] for name in names}) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return names


def _writing_matrix(
    rows: Iterable[Floats], names: list[str], path: str | os.PathLike[str]
) -> Iterator[Floats]:
    with atomic_write(path) as file:
        for name, row in zip(names, rows, strict=True):
            file.write(f"{name},{','.join(map(str, row))}\n".encode())
            yield row


def _write_truth(names: list[str], corpus: Corpus, path: str | os.PathLike[str]) -> None:
    """A page of no known writer gets a number of its own."""
    writers, (codes,) = encode(corpus.writers)
    codes[codes < 0] = len(writers) + np.arange(np.count_nonzero(codes < 0))
    with atomic_write(path) as file:
        file.writelines(
            f"{name},{code}\n".encode() for name, code in zip(names, codes, strict=True)
        )
