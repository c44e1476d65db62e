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
_CONTENDERS = 8  # This many of the nearest writers are weighed, however few are listed.
_BATCH = 2048  # Queries that are handled at a time, which bounds memory.

# The outcome rests on the nearest writer's *odds*: the log10 ratio, less log10 of the number of
# writers tried (an even prior), plus a bonus of _LEAD * (1 - distance / the runner-up's distance).
# These were chosen on held-out writers, with 4 to 50 known and half of the queries' writers absent.
_LEAD = 5.0
_STRANGER = 0.75  # The next writer counts as no further than this, a usual distance for a stranger.
_NAMING_ODDS, _DISMISSING_ODDS = 0.9, -0.7
_NAMING_RATIO = 0.5  # Below this log10 ratio no bonus names a writer, so a shared pen cannot.
_NAMING_MARGIN = 0.3  # The log10 ratio must also exceed every other writer's by this.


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
    """The answer for one page, with the known writers, the nearest first."""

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
        specimens = Specimens.joined([Specimens.of(queries), writers.specimens([*pools.values()])])
        ratios = evidence.weigh(specimens, np.array(hands), first, second)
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
                basis = Basis((query,), pool.pages, evidence, both, float(ratios.score[pair]))
                log10_lr, bound = log10_lrs[pair], float(ratios.bound[pair])
                unbounded = float(ratios.unbounded[pair])
            weighed.append((Candidate(pool.writer, distance, log10_lr, bound, basis), unbounded))
            pair += 1
        yield weighed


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
    nearest, ratio = weighed[0]
    if nearest.log10_lr is None:
        why = evidence if isinstance(evidence, str) else UNFAMILIAR
        return "inconclusive", f"{nearest.writer} is the nearest, but there is no ratio: {why}"
    others = [(other, candidate.writer) for candidate, other in weighed[1:] if not np.isnan(other)]
    rival_ratio, rival = max(others, default=(-np.inf, None))
    among = f"among {counted(tried, 'known writer')}"
    next_distance = min([_STRANGER, *(candidate.distance for candidate, _ in weighed[1:2])])
    lead = _LEAD * max(0.0, 1 - nearest.distance / max(next_distance, 1e-6))
    odds = ratio - np.log10(tried) + lead
    if max(odds, rival_ratio - np.log10(tried)) < _DISMISSING_ODDS:
        chance = f"no likeness is greater than chance would give {among}"
        return ("inconclusive", f"{chance}, but {lacking}") if untried else ("none", chance)
    if ratio - rival_ratio < _NAMING_MARGIN:
        return "inconclusive", f"the evidence does not separate {nearest.writer} from {rival}"
    if odds < _NAMING_ODDS or ratio < _NAMING_RATIO:
        return (
            "inconclusive",
            f"{nearest.writer} is the nearest, but too weakly to stand out {among}",
        )
    return "named", f"{nearest.writer} stands out {among}, with {verdict(nearest.log10_lr)}"
