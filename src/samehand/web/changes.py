"""A change to the collection in words, from its own history, whoever made it and whenever."""

from samehand.collection.collection import Collection
from samehand.collection.history import Effect, Kind, Step
from samehand.pages.fragments import turned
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
    sentences = [_step_in_words(collection, step) for step in steps if step.kind == Kind.ADDED]
    sentences += _labels_in_words(collection, effects)
    sentences += [_step_in_words(collection, step) for step in steps if step.kind != Kind.ADDED]
    return ". ".join(sentences) or "Added pages that have no handwriting"


def _step_in_words(collection: Collection, step: Step) -> str:
    entry = collection.entry(step.first) if step.pages == 1 else None
    pages = short_name(entry.page) if entry else counted(step.pages)
    match step.kind:
        case Kind.ADDED:
            return f"Added {pages}"
        case Kind.TURN:
            whole = collection.entry(step.first)
            return f"Turned {short_name(turned(whole.page, None)) if whole else pages}"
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
    entry = collection.entry(first.first) if count == 1 else None
    pages = short_name(entry.page) if entry else counted(count)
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
