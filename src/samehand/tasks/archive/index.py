"""Add pages to a collection, or refresh them."""

import os
from typing import Unpack

from samehand.tasks.archive.collection import Collection
from samehand.tasks.archive.indexing import Indexed, run_index
from samehand.tasks.reading import Options, Pages, Reader

__all__ = ["Collection", "Indexed", "index"]


def index(
    collection: str | os.PathLike[str],
    pages: Pages = (),
    *,
    scheduler: str | None = None,
    **options: Unpack[Options],
) -> Indexed:
    """Store new pages and read changed ones again. The collection is made if it is new.

    Without `pages`, it goes over those that it holds. A `model` other than its own replaces that,
    once every page has been read with it. `scheduler` is the address of a Dask scheduler.
    """
    reader = Reader(options, scheduler)
    sources = reader.sources(pages)
    if not isinstance(collection, Collection):
        collection = Collection(collection, create=bool(sources), model=options.get("model"))
    indexed = run_index(collection.store, sources, reader)
    if indexed.pages == 0:
        raise reader.failure("there is no page with writing to store.")
    return indexed
