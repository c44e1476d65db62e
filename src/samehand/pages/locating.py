"""The files that a table's cells stand for, when the table itself supplies the pages."""

import os
from functools import cached_property

from samehand.errors import PageError
from samehand.io.download import is_url
from samehand.pages.folders import walk
from samehand.pages.matching import Finder, ways_to_split


class Locator:
    """Looks for files from the folder of `table`. The folder is walked only if a path fails."""

    def __init__(self, table: str | os.PathLike[str]) -> None:
        self._folder = os.path.dirname(table)

    def locate(self, cell: str) -> str:
        """A path or URL, with the cell's fragment. Raises `PageError` if several files fit."""
        if is_url(cell):
            return cell
        names = [name for name, _ in ways_to_split(cell)]
        # Results name pages from the working folder, and may be saved anywhere.
        for folder in (self._folder, ""):
            for name in names:
                for spelling in (name, name.replace("\\", "/")):
                    if os.path.exists(path := os.path.join(folder, spelling)):
                        return path + cell[len(name) :]
        finder, paths = self._surroundings
        for name in names:
            sources, _ = finder.by_ending(name)
            if len(sources) > 1:
                raise PageError(f"{len(sources)} files have that name; give its path")
            for source in sources:
                return paths[source] + cell[len(name) :]
        return os.path.join(self._folder, cell)

    @cached_property
    def _surroundings(self) -> tuple[Finder, dict[str, str]]:
        pages = walk(self._folder or os.curdir).pages
        return Finder(pages, self._folder), {page.source: page.name for page in pages}
