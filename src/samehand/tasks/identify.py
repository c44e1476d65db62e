"""Which known writer wrote this, if any?"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, Unpack

import numpy as np

from samehand.evidence.known import Contender, KnownWriters, Shortlist, known_writers
from samehand.evidence.ratios import (
    UNFAMILIAR,
    Basis,
    Evidence,
    choose_evidence,
    verdict,
)
from samehand.evidence.specimens import Specimens
from samehand.model.corpus import Corpus, for_search, joined
from samehand.model.options import CaseOptions, Pages, require_count
from samehand.model.run import Run
from samehand.pages.listing import abridged, counted
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.progress import track
from samehand.tasks.inputs import read_inputs
from samehand.tasks.record.calls import recorded
from samehand.tasks.results import Results

Outcome: TypeAlias = Literal["named", "none", "inconclusive"]

_MOST_CANDIDATES = 500_000  # If a result would have more rows, only the nearest writers are listed.
_CONTENDERS = 16  # This many of the nearest writers are weighed, however few are listed.
_BATCH = 2048  # Queries that are handled at a time, which bounds memory.

# The outcome follows Bayes's rule. It is taken to be as likely as not that the writer is among the
# known ones, and each of them is as likely as another.
_NAMING_CHANCE = 0.8  # A writer is named if this probable, and if their ratio is at least this.
_NAMING_RATIO = 10.0
_ABSENT_CHANCE = 0.8  # The outcome is `none` if it is this probable that no known writer wrote it.


@dataclass(frozen=True, slots=True)
class Candidate:
    """One known writer, from all their pages together."""

    writer: str
    distance: float
    log10_lr: float | None
    bound: float | None
    basis: Basis = field(repr=False)


@dataclass(frozen=True, slots=True)
class Identification:
    """The answer for one page, with the known writers, the likeliest first."""

    query: Page
    outcome: Outcome
    writer: str | None
    reason: str
    candidates: tuple[Candidate, ...]
    population: str | None
    little_writing: bool
    copies: tuple[Page, ...]
    """Known pages that are the query's own image under another name, and so were left out."""


class Identifications(Results[Identification]):
    """An answer for each page asked about."""


@recorded
def identify(
    pages: Pages,
    known: Pages,
    *,
    reference: Pages | None = None,
    top: int | None = None,
    unlabelled: bool = False,
    adapt: bool = True,
    **options: Unpack[CaseOptions],
) -> Identifications:
    """Weigh each page against each `known` writer, and name one where the evidence allows.

    Every writer is listed unless `top` is given or the result would be very long. With
    `unlabelled`, pages that already have a writer are not asked about.
    """
    require_count("top", top, 0)
    log = Log()
    references = [] if reference is None else [reference]
    sides = queries, gallery, *others = read_inputs(
        options, log, pages, known, *references, known=1, need_writers=unlabelled
    )
    if not any(gallery.writers):
        raise log.need_writers("none of the known pages has a writer")
    rows = np.flatnonzero([not (unlabelled and writer) for writer in queries.writers])
    if len(rows) == 0:
        log.notes.append("Every page already has a writer.")
    writers = known_writers(gallery, adapt=adapt)
    evidence = choose_evidence(
        gallery.model, others[0] if others else None, gallery, compared=(gallery, queries)
    )
    # Other queries count only as a last resort, since an answer should not depend on them.
    if isinstance(evidence, Evidence) and evidence.members is None:
        evidence = choose_evidence(gallery.model, None, joined([gallery, queries]))

    listed = top or len(writers.names)
    if top is None:
        listed = min(listed, max(3, _MOST_CANDIDATES // max(1, len(rows))))
    batches = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
    answers = []
    for batch in track(batches, "Weighing writers", len(batches)):
        asked = queries.take(batch)
        vectors, _, _ = for_search(asked, gallery, adapt=adapt)
        shortlists = list(writers.shortlists(asked, vectors, max(listed, _CONTENDERS)))
        weighed = _weigh(
            asked, writers, [shortlist.contenders for shortlist in shortlists], evidence
        )
        for row, (shortlist, found) in enumerate(zip(shortlists, weighed, strict=True)):
            query = asked.pages[row]
            copies = tuple(page for page in shortlist.left_out if page.source != query.source)
            outcome, reason = _decide(found, shortlist, len(writers.names), evidence)
            candidates = tuple(candidate for candidate, _ in found[:listed])
            named = candidates[0].writer if outcome == "named" else None
            used = candidates[0].basis.evidence if candidates else None
            population = used.description if used else None
            reason, brief = asked.reason(row) or reason, bool(asked.little_writing[row])
            answers.append(
                Identification(query, outcome, named, reason, candidates, population, brief, copies)
            )
    if copied := [answer.query.name for answer in answers if answer.copies]:
        log.notes.append(
            f"The known pages hold a copy of {abridged(copied)}. A copy is no evidence, so it was "
            "left out."
        )
    adapted = adapt and gallery.adapted is not None
    return Identifications(answers, Run.of(options, log, gallery.model, sides, adapted=adapted))


def _weigh(
    queries: Corpus,
    writers: KnownWriters,
    contenders: list[list[Contender]],
    evidence: Evidence | str,
) -> Iterator[list[tuple[Candidate, float]]]:
    """For each query its candidates, each with its unbounded log10 ratio, or NaN."""
    pools = {id(entry.pool): entry.pool for found in contenders for entry in found}
    numbers = {key: len(queries) + number for number, key in enumerate(pools)}
    first = np.repeat(np.arange(len(queries)), [len(found) for found in contenders])
    second = np.array([numbers[id(entry.pool)] for found in contenders for entry in found], np.intp)
    ratios = None
    if isinstance(evidence, Evidence) and pools:
        hands = [evidence.hand_of(page) for page in queries.pages]
        hands += [evidence.hand_of(pool.pages[0]) for pool in pools.values()]
        known = writers.specimens([*pools.values()])
        pages = Specimens.joined([Specimens.of(queries), *known])
        ends = np.cumsum([1] * len(queries) + [len(own) for own in known])
        sides = np.split(np.arange(len(pages)), ends[:-1])
        ratios = evidence.weigh(pages, sides, np.array(hands), first, second)
        log10_lrs = ratios.log10_lr.tolist()
        supported = ratios.supported & queries.suitable[first]

    pair = 0
    for number, (query, found) in enumerate(zip(queries.pages, contenders, strict=True)):
        weighed = []
        for distance, pool in found:
            basis = Basis((query,), pool.pages)
            log10_lr, bound, unbounded = None, None, np.nan
            if ratios is not None and isinstance(evidence, Evidence) and supported[pair]:
                both = hands[number], hands[second[pair]]
                log10_lr, bound = log10_lrs[pair], float(ratios.bound[pair])
                score = float(ratios.score[pair])
                basis = Basis((query,), pool.pages, evidence, both, score, log10_lr)
                unbounded = float(ratios.unbounded[pair])
            weighed.append((Candidate(pool.writer, distance, log10_lr, bound, basis), unbounded))
            pair += 1
        yield sorted(weighed, key=_likeliest_first)


def _likeliest_first(weighed: tuple[Candidate, float]) -> tuple[float, float]:
    """By the ratio that is shown, then the unbounded one. Without ratios, the order stays."""
    candidate, unbounded = weighed
    return (np.inf, 0) if candidate.log10_lr is None else (-candidate.log10_lr, -unbounded)


def _decide(
    weighed: list[tuple[Candidate, float]],
    shortlist: Shortlist,
    tried: int,
    evidence: Evidence | str,
) -> tuple[Outcome, str]:
    """The outcome and its reason, from unbounded ratios: the bound would hide the margin."""
    untried = abridged(shortlist.untried) if shortlist.untried else None
    lacking = f"every known page of {untried} is unsuitable, or is the query itself"
    if not weighed:
        return "inconclusive", lacking
    first = weighed[0][0]
    if first.log10_lr is None:
        why = evidence if isinstance(evidence, str) else UNFAMILIAR
        return "inconclusive", f"{first.writer} is the nearest, but there is no ratio: {why}"
    ratios = np.nan_to_num(10 ** np.array([ratio for _, ratio in weighed]))
    # The writers who were not weighed are further away, so their ratios are at most the least.
    total = tried + ratios.sum() + (tried - len(ratios)) * min(ratios.min(), 1 / tried)
    among = f"among {counted(tried, 'known writer')}"
    if tried / total > _ABSENT_CHANCE:
        chance = f"no likeness is greater than chance would give {among}"
        return ("inconclusive", f"{chance}, but {lacking}") if untried else ("none", chance)
    if ratios[0] / total > _NAMING_CHANCE and ratios[0] >= _NAMING_RATIO:
        return "named", f"{first.writer} stands out {among}, with {verdict(first.log10_lr)}"
    if len(ratios) > 1 and ratios[1:].max() > tried:
        rival = weighed[1 + int(ratios[1:].argmax())][0].writer
        return "inconclusive", f"the evidence does not separate {first.writer} from {rival}"
    return "inconclusive", f"{first.writer} is the likeliest, but too weakly to stand out {among}"
