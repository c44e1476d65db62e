"""Which labels look wrong, and which pages are duplicates?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, Unpack

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.hands.doubts import Doubt, find_doubts
from samehand.hands.graph import connected
from samehand.hands.grouping import group, place
from samehand.hands.linkage import Groups
from samehand.model.corpus import Corpus, encode
from samehand.model.options import Options, Pages, scanner_for
from samehand.model.run import Run
from samehand.neighbours import Metric
from samehand.pages.listing import counted
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.tasks.duplicates import find_duplicates
from samehand.tasks.inputs import read_inputs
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
    """The model's vector for each of `pages`, to be measured by `metric`."""
    metric: Metric = field(repr=False)


def audit(pages: Pages, *, adapt: bool = True, **options: Unpack[Options]) -> Findings:
    """Find labels that the writing contradicts, and pages that are there twice."""
    log = Log()
    [corpus] = read_inputs(options, log, pages)
    points = place(corpus)
    duplicates = find_duplicates(corpus, points, scanner_for(options, log))
    findings = list(_duplicates(corpus, duplicates))
    names, [writers] = encode(corpus.writers)
    rows, adapted = np.flatnonzero(writers >= 0), False
    if len(rows) < 2:
        log.notes.append(
            "There are no labels to compare, so only duplicates were sought. Name the writers with "
            "--labels FILE, --writer-pattern REGEX or --writers-from-folders."
        )
    else:
        found = group(corpus, points, None, adapt=adapt)
        if found.two_scripts and corpus.adapted is not None:
            points, adapted = _as_points(corpus.adapted[1]), True
        if len(rows) < len(corpus):
            points = points.take(rows)
            log.notes.append(
                f"{counted(len(corpus) - len(rows), 'page')} without a label could only be checked "
                "for duplicates; 'samehand identify' suggests writers."
            )
        sources = _sources(corpus, list(duplicates))
        labelled = writers[rows], found.hands[rows], sources[rows], corpus.confirmed[rows]
        findings += [_worded(d, corpus, rows, names) for d in find_doubts(points, *labelled)]
    findings.sort(key=lambda finding: -finding.strength)
    run = Run.of(options, log, corpus.model, [corpus], adapted=adapted)
    return Findings(findings, run, corpus.pages, corpus.vectors, corpus.model.metric)


def _as_points(adapted: Floats) -> Groups:
    """Adapted pages, which have lost their script, scaled so that strangers have a gap of 2."""
    return Groups(adapted * 0.5**0.5, np.zeros(len(adapted)), np.ones(len(adapted)), "l2")


def _sources(corpus: Corpus, duplicates: list[tuple[int, int]]) -> Ints:
    """A number for each page, which it shares with its document and its duplicates."""
    names, [documents] = encode(corpus.documents)
    rows = np.flatnonzero(documents >= 0)
    # Each document is one more node, after the pages.
    links = np.column_stack([rows, len(corpus) + documents[rows]])
    links = np.vstack([links, np.array(duplicates, np.intp).reshape(-1, 2)])
    return connected(len(corpus) + len(names), *links.T)[: len(corpus)]


def _duplicates(corpus: Corpus, pairs: dict[tuple[int, int], float]) -> Iterator[Finding]:
    """One finding for each page that repeats an earlier one."""
    earliest = {second: first for first, second in sorted(pairs, reverse=True)}
    for second, first in sorted(earliest.items()):
        page, other = corpus.pages[second], corpus.pages[first]
        differs = other.writer if other.writer != page.writer else None
        why = f"It shows the same ink as {other}"
        why += f", which is labelled {differs}." if differs else "."
        yield Finding(page, "duplicate", differs, page.writer, other, pairs[first, second], why)


def _worded(doubt: Doubt, corpus: Corpus, rows: Ints, names: list[str]) -> Finding:
    page, other = (corpus.pages[int(rows[row])] for row in (doubt.row, doubt.other))
    suggested = None if doubt.suggested is None else names[doubt.suggested]
    if doubt.kind == "two_names":
        why = f"The pages labelled {page.writer} look like the same hand as those of {suggested}"
    elif doubt.kind == "two_hands":
        why = f"It seems to be in a second hand under the name {page.writer}, unlike the main one"
    elif suggested is None:
        why = f"It resembles no other writer, nor the other pages labelled {page.writer}"
    else:
        why = f"It is labelled {page.writer}, but looks more like the pages of {suggested}"
    why += f", such as {other}." if doubt.kind != "two_hands" else f" in {other}."
    return Finding(page, doubt.kind, suggested, page.writer, other, doubt.strength, why)
