"""A change to the collection in words, from its own history, whoever made it and whenever."""

from samehand.collection.collection import Collection
from samehand.collection.history import Effect
from samehand.pages.listing import counted
from samehand.report.templating import short_name

_NAMED = 3  # Writers or kinds of effect that a sentence lists.


def last_change_in_words(collection: Collection) -> str:
    """What an undo would take back, such as `Labelled 3 pages as Orm, in place of Ulf`."""
    kinds: dict[tuple[bool, bool, bool, str | None], list[Effect]] = {}
    for effect in collection.last_effects():
        relabelled = effect.before != effect.after
        writer = effect.after if relabelled else None
        kinds.setdefault((effect.removed, relabelled, effect.confirmed, writer), []).append(effect)
    if len(kinds) > _NAMED:
        pages = sum(effect.pages for effects in kinds.values() for effect in effects)
        return f"Changed the labels of {counted(pages)}"
    return ". ".join(_in_words(collection, kinds[kind]) for kind in sorted(kinds, key=_rank))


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
