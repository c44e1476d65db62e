"""What the user is to be told about the pages of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from samehand.errors import SamehandError
from samehand.pages.listing import Listing
from samehand.pages.page import Page, Skipped

_MAX_CAUSES = 50  # Lines in an error. More would bury its reason when a whole archive fails.


@dataclass(frozen=True, slots=True)
class Log:
    """Each step of a run adds to it."""

    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    collections: list[Path] = field(default_factory=list)
    """The folders of the collections that pages were taken from."""
    tables: list[str] = field(default_factory=list)
    """The paths of the tables that were read."""
    inputs: list[list[Sequence[Page]]] = field(default_factory=list)
    """For each PAGES argument its pages with their writers, in parts, read or not."""
    pairs: list[tuple[Sequence[Page], Sequence[Page]]] = field(default_factory=list)
    """The pages of both sides of each row, where a table of pairs was read."""

    def keep(self, listing: Listing) -> list[Page]:
        """Record what a listing left out and its notes, and return its pages."""
        self.skipped.extend(listing.skipped)
        self.notes.extend(listing.notes)
        self.tables.extend(listing.tables)
        return listing.pages

    def failure(self, message: str) -> SamehandError:
        """An error that also tells what was left out, since that is often its cause."""
        causes = [*(f"{page.page}: {page.cause}" for page in self.skipped), *self.notes]
        causes = list(dict.fromkeys(causes))
        if len(causes) > _MAX_CAUSES:
            causes[_MAX_CAUSES:] = [f"and {len(causes) - _MAX_CAUSES:,} more"]
        return SamehandError("\n  ".join([message, *causes]))

    def need_writers(self, what: str) -> SamehandError:
        """The error for a job that needs labels and lacks them."""
        return self.failure(
            f"{what}. Name the writers with --labels FILE, --writer-pattern REGEX or "
            "--writers-from-folders, or put a labels.csv (file,writer) in the folder."
        )
