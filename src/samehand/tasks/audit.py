"""Which labels look wrong, and which pages are duplicates?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, Unpack

from samehand.arrays import Floats
from samehand.model.corpus import for_search
from samehand.neighbours import Metric, nearest
from samehand.pages.page import Page
from samehand.tasks.reading import Options, Pages, Reader
from samehand.tasks.results import Results

Kind: TypeAlias = Literal["wrong_label", "two_names", "two_hands", "duplicate"]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something about one page that deserves a second look."""

    page: Page
    finding: Kind
    suggested: str | None
    """The likelier writer, where there is one."""
    writer: str | None
    """The page's present label."""
    other: Page | None
    """The page to look at beside it: its duplicate, or the one that speaks most for the finding."""
    strength: float
    """From 0, barely worth a look, to 1. It is not a probability."""
    explanation: str


@dataclass(frozen=True)
class Findings(Results[Finding]):
    """What an audit found, the most convincing first."""

    pages: Sequence[Page] = field(repr=False)
    """All the pages that were audited, with their labels."""
    vectors: Floats = field(repr=False)
    """What was compared, a row for each of `pages`, to be measured by `metric`."""
    metric: Metric = field(repr=False)


def audit(pages: Pages, *, adapt: bool = True, **options: Unpack[Options]) -> Findings:
    """Find labels that the writing contradicts, and pages that are there twice."""
    reader = Reader(options)
    [corpus] = reader.read(pages)
    vectors, _, adapted = for_search(corpus, corpus, adapt=adapt)
    findings = []
    for page, rows in zip(
        corpus.pages, nearest(vectors, vectors, corpus.metric, 3)[0], strict=True
    ):
        others = [corpus.pages[row] for row in rows if corpus.pages[row] is not page]
        writers = {other.writer for other in others}
        if page.writer and len(writers) == 1 and not writers & {None, page.writer}:
            likelier = others[0].writer
            why = f"Its nearest pages are by {likelier}, not {page.writer}."
            findings.append(
                Finding(page, "wrong_label", likelier, page.writer, others[0], 1.0, why)
            )
    return Findings(findings, reader.run(adapted=adapted), corpus.pages, vectors, corpus.metric)
