"""A change to the collection in words, from its own history, whoever made it and whenever."""

from samehand.collection.catalogue import Entry
from samehand.collection.collection import Collection
from samehand.collection.history import Effect, Kind, Step
from samehand.pages.fragments import turned, whole_of
from samehand.pages.listing import counted
from samehand.report.templating import short_name

_NAMED = 3  # Writers or kinds of effect that a sentence lists.


def last_change_in_words(collection: Collection) -> str:
    """What an undo would take back, such as `Labelled 3 pages as Orm, in place of Ulf`."""
    steps, effects = collection.last_steps(), collection.last_effects()
    rejections = [step for step in steps if step.kind == Kind.NOT_BY]
    if any(not step.stands for step in rejections) and effects:  # They followed a renamed writer.
        steps = [step for step in steps if step not in rejections]
    if len(pairs := [step for step in steps if step.kind == Kind.KEEP_BOTH]) > 1:
        steps = [pairs[0]._replace(pages=sum(step.pages for step in pairs))]
    if sum(step.kind == Kind.DISCARDED for step in steps) > 1:
        return "Sorted the pages again"
    added = [step for step in steps if step.kind == Kind.ADDED]
    if effects:  # A region is stored in order to be labelled, and the label says so.
        added = [step for step in added if not _is_drawn(collection.entry(step.first))]
    sentences = [_step_in_words(collection, step) for step in added]
    sentences += _labels_in_words(collection, effects)
    sentences += [_step_in_words(collection, step) for step in steps if step.kind != Kind.ADDED]
    return ". ".join(sentences) or "Added pages that have no handwriting"


def _pages_in_words(collection: Collection, first: int, count: int) -> str:
    """One page by its name, and more by their number."""
    if count > 1 or (entry := collection.entry(first)) is None:
        return counted(count)
    name = short_name(whole_of(turned(entry.page, None)))
    return f"a region of {name}" if _is_drawn(entry) else name


def _is_drawn(entry: Entry | None) -> bool:
    return entry is not None and entry.page.region is not None and entry.page.canvas is None


def _step_in_words(collection: Collection, step: Step) -> str:
    pages = _pages_in_words(collection, step.first, step.pages)
    match step.kind:
        case Kind.ADDED:
            return f"Added {pages}"
        case Kind.TURN:
            return f"Turned {pages}"
        case Kind.LAYOUT:
            return f"Changed the ALTO or PAGE XML of {pages}"
        case Kind.NOT_BY if step.stands:
            return f"Rejected {pages} as not by {step.subject}"
        case Kind.NOT_BY:
            return f"Put {pages} back in the queue of {step.subject}"
        case Kind.KEEP_BOTH if step.stands:
            return f"Kept both {pages} and its duplicate"
        case Kind.KEEP_BOTH:
            return f"Asked again about {counted(step.pages, 'pair')} of duplicates"
        case Kind.MOVED:
            return f"Moved {pages} between hands"
        case Kind.RUNS:
            return f"Corrected the hands on {pages}"
        case Kind.STRUCK:
            return f"{'Struck out' if step.stands else 'Brought back'} samples on {pages}"
        case Kind.DISCARDED:
            return "Discarded a sorting into hands"


def _labels_in_words(collection: Collection, effects: list[Effect]) -> list[str]:
    kinds: dict[tuple[bool, bool, bool, str | None], list[Effect]] = {}
    for effect in effects:
        relabelled = effect.before != effect.after
        writer = effect.after if relabelled else None
        kinds.setdefault((effect.removed, relabelled, effect.confirmed, writer), []).append(effect)
    if len(kinds) > _NAMED:
        return [f"Changed the labels of {counted(sum(effect.pages for effect in effects))}"]
    return [_in_words(collection, kinds[kind]) for kind in sorted(kinds, key=_rank)]


def _rank(kind: tuple[bool, bool, bool, str | None]) -> tuple[bool, bool]:
    """Removals come first, and then changes of writer."""
    return not kind[0], not kind[1]


def _in_words(collection: Collection, effects: list[Effect]) -> str:
    """Effects that differ only in the writer that their pages had."""
    first, count = effects[0], sum(effect.pages for effect in effects)
    pages = _pages_in_words(collection, first.first, count)
    earlier = [effect.before for effect in effects if effect.before]
    were = ", ".join(earlier) if len(earlier) <= _NAMED else counted(len(earlier), "writer")
    if first.removed:
        return f"Removed {pages}{f' by {were}' if were else ''} from the collection"
    if first.before == first.after:
        verb = "Confirmed" if first.confirmed else "Updated"
        return f"{verb} the {'label' if count == 1 else 'labels'} of {pages}"
    if first.after is None:
        return f"Took the label off {pages}, by {were}"
    verb = "Labelled and confirmed" if first.confirmed else "Labelled"
    return f"{verb} {pages} as {first.after}{f', in place of {were}' if were else ''}"
