"""The Hands screen: sorting pages into hands, and then naming and correcting those."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response

from samehand.collection.filters import Filters
from samehand.tasks.sortings.loose import LooseSorting, SortedHand, sort_loose_pages
from samehand.web.jobs import Job
from samehand.web.labels import Writer
from samehand.web.pages import draw_excerpts
from samehand.web.session import CurrentSession, Session, Ticked, go_back
from samehand.web.sortings import Chosen, Number, Seen, is_kept, notes, require_unchanged, state
from samehand.web.work import follow

router = APIRouter()

_HANDS, _PAGES = 48, 24  # Shown at a time.
_DRAWN_AHEAD = 12  # Hands whose excerpts are ready when a sorting opens.
_OFFERED = 300  # Hands that a page can be moved to from a list.

Screen = Annotated[int, Query(ge=1, lt=10**9)]


@router.get("/hands")
def sortings(session: CurrentSession) -> Response:
    """The sortings that are kept, and the way to a new one."""
    collection = session.collection
    return session.page(
        "sortings.html",
        sortings=[one for one in collection.sortings() if not one.in_order],
        pages=len(collection),
        unlabelled=collection.browse(unlabelled=True, limit=0).total,
    )


@router.post("/hands")
def begin(session: CurrentSession, chosen: Chosen) -> Response:
    """Sort the collection, or some of it."""
    return follow(session.jobs.begin("sort", f"Sorting into hands: {chosen['name']}", **chosen))


@router.post("/hands/{number}/again")
def again(session: CurrentSession, number: int) -> Response:
    """Sort the same pages and any new ones, keeping to what has been confirmed and corrected."""
    title = f"Sorting again: {LooseSorting(session.collection, number).saved.name}"
    return follow(session.jobs.begin("sort", title, earlier=number))


def sort_pages(session: Session, job: Job) -> dict[str, Any]:
    """The work of sorting."""
    collection, asked = session.collection, job.request
    if "earlier" in asked:
        earlier = LooseSorting(collection, asked["earlier"])
        number = sort_loose_pages(collection, earlier.saved.name, earlier.filters, earlier)
    else:
        number = sort_loose_pages(collection, asked["name"], Filters(**asked["filters"]))
    sorting = LooseSorting(collection, number)
    first = map(sorting.hand, sorting.numbers[:_DRAWN_AHEAD])
    draw_excerpts(session, [page for hand in first for page in _shown(hand)])
    return {"screen": f"/hands/{number}"}


@router.get("/hands/{number}")
def overview(session: CurrentSession, number: int, at: Screen = 1) -> Response:
    """A sorting's hands, each with a few excerpts."""
    if not is_kept(session, number):
        return RedirectResponse("/hands", 303)
    sorting = LooseSorting(session.collection, number)
    numbers = sorting.numbers
    last = max(1, -(-len(numbers) // _HANDS))
    at = min(at, last)
    hands = [sorting.hand(n) for n in numbers[(at - 1) * _HANDS : at * _HANDS]]
    entries = session.collection.entries(page for hand in hands for page in _shown(hand))
    return session.page(
        "hands.html",
        sorting=sorting,
        count=len(numbers),
        hands=[(hand, sorting.labels(hand), [entries[n] for n in _shown(hand)]) for hand in hands],
        unplaced=sorting.summary(0)[1],
        unsorted=sorting.unsorted(),
        notes=notes(sorting),
        seen=state(sorting),
        at=at,
        last=last,
    )


@router.get("/hands/{number}/{hand}")
def one_hand(session: CurrentSession, number: int, hand: int, at: Screen = 1) -> Response:
    """All the pages of one hand, or with 0 those that have none."""
    sorting = LooseSorting(session.collection, number)
    numbers = sorting.numbers
    if hand not in numbers and (hand or not sorting.summary(0)[1]):  # Its last page has been moved.
        return RedirectResponse(f"/hands/{number}", 303)
    shown = sorting.hand(hand)
    last = -(-len(shown.pages) // _PAGES)
    at = min(at, last)
    return session.page(
        "hand.html",
        sorting=sorting,
        hand=shown,
        labels=sorting.labels(shown),
        entries=list(map(session.collection.entry, shown.pages[(at - 1) * _PAGES : at * _PAGES])),
        others=[(n, *sorting.summary(n)) for n in numbers[:_OFFERED] if n != hand],
        seen=state(sorting),
        at=at,
        last=last,
    )


@router.post("/hands/{number}/cut")
def regroup(session: CurrentSession, number: int, hands: Number) -> Response:
    """Make the grouping coarser or finer."""
    LooseSorting(session.collection, number).regroup(hands)
    return RedirectResponse(f"/hands/{number}", 303)


@router.post("/hands/{number}/name")
def name(
    session: CurrentSession, request: Request, number: int, seen: Seen, hand: Number, writer: Writer
) -> Response:
    """Accept a hand as a writer's."""
    return _change(session, request, number, seen, lambda sorting: sorting.name(hand, writer))


@router.post("/hands/{number}/merge")
def merge(
    session: CurrentSession,
    request: Request,
    number: int,
    seen: Seen,
    hand: Annotated[list[int] | None, Form()] = None,
) -> Response:
    """Make the ticked hands one."""
    return _change(session, request, number, seen, lambda sorting: sorting.merge(hand or ()))


@router.post("/hands/{number}/move")
def move(
    session: CurrentSession, request: Request, number: int, seen: Seen, pages: Ticked, to: Number
) -> Response:
    """Put the ticked pages in another hand, or with 0 split them off as a new one."""
    return _change(session, request, number, seen, lambda sorting: sorting.move(pages, to or None))


@router.post("/hands/{number}/discard")
def discard(session: CurrentSession, number: int) -> Response:
    """Drop a sorting."""
    session.change(LooseSorting(session.collection, number).discard)
    return RedirectResponse("/hands", 303)


def _change(
    session: Session,
    request: Request,
    number: int,
    seen: str,
    change: Callable[[LooseSorting], int],
) -> Response:
    def checked() -> int:
        require_unchanged(sorting := LooseSorting(session.collection, number), seen)
        return change(sorting)

    session.change(checked)
    return go_back(request)


def _shown(hand: SortedHand) -> list[int]:
    """A hand's first page, its surest other guess, and its least sure page."""
    guess = min(max(1, hand.confirmed), max(1, len(hand.pages) - 2))
    return list(dict.fromkeys([hand.pages[0], *hand.pages[guess : guess + 1], hand.pages[-1]]))
