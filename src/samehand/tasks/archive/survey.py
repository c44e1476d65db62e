"""The files that an `index` run is given, as the disk describes them. None is opened."""

import hashlib
import marshal
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from samehand.collection.records import Stamp
from samehand.errors import PageError
from samehand.io.formats import TABLE_SUFFIXES, cause_of, suffix_of
from samehand.pages.folders import printable
from samehand.pages.fragments import bare_name, is_local
from samehand.pages.page import Page, Skipped
from samehand.pages.sources import Source, list_files, named_paths
from samehand.tasks.reading import Reader

REMOTE: Stamp = (0, 0, "")
"""An image at a URL is taken never to change."""

_TABLES = "labels.", "Labels.", "LABELS."


class Survey:
    """What lies at `sources` now. `keep` turns a page that is in memory into a file."""

    def __init__(
        self, sources: Sequence[Source], reader: Reader, keep: Callable[[Page], Page]
    ) -> None:
        self.sources = sources
        self.listed: list[Page] = []
        """Files, or parts of them, in order."""
        self.stamps: dict[str, Stamp] = {}
        """By source."""
        self.folders: set[str] = set()
        """Roots, each as the names of its files begin."""
        self._tables: set[str] = set()
        self._reader = reader
        self._layout = reader.options.get("layout", True)
        self._resolved = cache(os.path.realpath)
        self._xml: dict[str, dict[str, str]] = {}
        columns = {key: reader.options.get(key) for key in ("file_column", "writer_column")}
        for source in sources:
            self._name_folders(source)
            pages = reader.keep(list_files(source, **columns))  # type: ignore[arg-type]
            self.add([page if page.pixels is None else keep(page) for page in pages])
        self.named_folders = tuple(os.path.join(os.path.realpath(f), "") for f in self.folders)
        """Those that were given, and so walked: resolved, with a final separator."""

    def add(self, pages: Sequence[Page]) -> None:
        """Take in files. Those that cannot be found are reported."""
        stamps, listed = self.stamps, self.listed
        given = plain = None
        for page in pages:
            source = page.source
            folder, slash, name = page.name.rpartition(os.sep)
            if folder + slash != given:
                given = folder + slash
                plain = self._plain_folder(given) if is_local(page) else None
            try:
                if plain and plain + name == source:  # Nearly every file, so kept short.
                    status = os.stat(source)
                    stamps[source] = status.st_size, status.st_mtime_ns, ""
                else:
                    stamps[source] = self._stamp(page)
            except OSError as error:
                self._reader.skipped.append(Skipped(page.name, cause_of(error)))
            else:
                listed.append(page)

    def digest(self) -> str:
        """Equal for two surveys of the same files with the same stamps."""
        # Version 2 writes equal values alike, however they are shared. It is never read back.
        return hashlib.sha256(marshal.dumps(self.stamps, 2)).hexdigest()

    def root_of(self, page: Page) -> tuple[str | None, str]:
        """A file's name, parted into its root folder and its path below that."""
        name = bare_name(page)
        if not is_local(page):
            return None, name
        end = 0
        while end := name.find(os.sep, end) + 1:
            if name[:end] in self.folders:
                return name[:end], name[end:]
        path = os.path.basename(name)
        return name.removesuffix(path), path

    def table_stamps(self) -> list[tuple[str, str]]:
        """Every table that may give these files their writers, with its size and time."""
        above = {*self._xml, *(folder.rstrip(os.sep) or os.sep for folder in self.named_folders)}
        while above:
            for folder in above:
                self._beside(folder)
            parents = {os.path.dirname(folder) for folder in above} - self._xml.keys()
            above = {folder for folder in parents if folder.startswith(self.named_folders)}
        if isinstance(given := self._reader.options.get("labels"), str | os.PathLike):
            self._tables.add(os.path.realpath(given))
        return [(table, _size_and_time(table)) for table in sorted(self._tables)]

    def _name_folders(self, source: Source) -> None:
        if isinstance(source, str | os.PathLike):
            with suppress(PageError, ValueError):  # Listing it names the fault.
                for path in named_paths(os.fspath(source))[0]:
                    if os.path.isdir(path):
                        self.folders.add(printable(os.path.join(path, "")))
                    elif suffix_of(path) in TABLE_SUFFIXES:
                        self._tables.add(os.path.realpath(path))

    def _plain_folder(self, given: str) -> str | None:
        """A folder resolved, with a final separator, unless there is XML in it."""
        folder = self._resolved(given)
        return None if self._beside(folder) else os.path.join(folder, "")

    def _stamp(self, page: Page) -> Stamp:
        if not is_local(page):
            return REMOTE
        status = os.stat(page.source)
        folder, name = os.path.split(bare_name(page))
        # A link's XML may be at either end.
        ends = dict.fromkeys([(self._resolved(folder), name), os.path.split(page.source)])
        beside = "".join(self._beside(folder).get(_stem(name), "") for folder, name in ends)
        return status.st_size, status.st_mtime_ns, beside

    def _beside(self, folder: str) -> dict[str, str]:
        """The sizes and times of the XML that may go with each stem, from one look at a folder."""
        if folder in self._xml:
            return self._xml[folder]
        found: dict[str, str] = defaultdict(str)
        names = _names(folder)
        self._tables.update(
            os.path.join(folder, name) for name in names if name.startswith(_TABLES)
        )
        places = [(folder, names)]
        for inner in sorted({"page", "alto"}.intersection(names)):
            places.append((path := os.path.join(folder, inner), _names(path)))
        for place, entries in places if self._layout else ():
            for name in sorted(name for name in entries if name.endswith((".xml", ".XML"))):
                stamp = _size_and_time(os.path.join(place, name))
                for stem in {_stem(name), _stem(_stem(name))}:  # f1.xml, f1.jpg.xml, f1.alto.xml
                    found[stem] += f"{stamp};"
        self._xml[folder] = found
        return found


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _size_and_time(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"
