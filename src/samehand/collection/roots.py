"""Where stored files are: each has a path below a root folder, and roots can move."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from samehand.pages.folders import printable

UPLOADS = "uploads"
"""The folder, within a collection's, of the files that it holds itself."""


class Roots:
    """The root folders of a collection, as they are found now."""

    def __init__(self, db: Connection, home: Path) -> None:
        self._db, self._home = db, home
        self._paths: dict[int, str] = {}
        self._given: dict[int, str] = {}
        self._shown: dict[int, str] = {}
        self._ids: dict[str, list[int]] = {}
        for root, path, nearby, given in db.execute("SELECT id, path, nearby, given FROM roots"):
            self._know(root, self._find(os.fsdecode(path), os.fsdecode(nearby)), given)

    @property
    def folders(self) -> list[str]:
        """Every root, spelt as the names of its pages begin."""
        return [self.name(root, "") or os.curdir for root in self._paths]

    def path(self, root: int) -> str:
        """A root's resolved path, with a final separator."""
        return self._paths[root]

    def source(self, root: int | None, path: str, target: bytes | None) -> str:
        """A file's resolved path, or its URL."""
        if target is not None:
            return os.fsdecode(target)
        return path if root is None else self._paths[root] + path

    def name(self, root: int | None, path: str) -> str:
        """A file's path as it was given if that still leads to it, and otherwise in full."""
        if root is None:
            return path
        if root not in self._shown:
            given, resolved = self._given[root], self._paths[root]
            self._shown[root] = given if _resolved(given) == resolved else printable(resolved)
        return self._shown[root] + path

    def above(self, source: str) -> Iterator[tuple[int, str]]:
        """Each root that a resolved path lies below, and the path from there."""
        end = 0
        while end := source.find(os.sep, end) + 1:
            for root in self._ids.get(source[:end], ()):
                yield root, source[end:]

    def add(self, given: str) -> int:
        """The root for a folder, given as the start of its files' names. It is made if new."""
        path = _resolved(given)
        nearby = path
        with suppress(ValueError):  # It is on another drive.
            nearby = os.path.relpath(path, self._home)
        row = self._ids.get(path, [None])[0], os.fsencode(path), os.fsencode(nearby), given
        root: int = self._db.execute("REPLACE INTO roots VALUES (?, ?, ?, ?)", row).lastrowid or 0
        self._know(root, path, given)
        return root

    def _know(self, root: int, path: str, given: str) -> None:
        if root not in self._paths:
            self._ids.setdefault(path, []).append(root)
        self._paths[root], self._given[root] = path, given
        self._shown.pop(root, None)

    def _find(self, path: str, nearby: str) -> str:
        """A folder that has moved together with the collection is still found beside it."""
        beside = os.path.join(os.path.normpath(self._home / nearby), "")
        if beside != path and (
            nearby == UPLOADS or (not os.path.isdir(path) and os.path.isdir(beside))
        ):
            return _resolved(beside)
        return path


def _resolved(folder: str) -> str:
    return os.path.join(os.path.realpath(folder), "")
