"""Names that differ only in case or spacing are one class, or one group."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rotorwave.core.errors import warn
from rotorwave.core.text import spelling_key


def usual_spellings(source: object, names: Iterable[str], noun: str) -> dict[str, str]:
    """For each name, its most common spelling."""
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in Counter(names).items():
        variants[spelling_key(name)][name] = count
    chosen: dict[str, str] = {}
    for counts in variants.values():
        stripped = Counter(name.strip() or name for name in counts.elements())
        chosen |= dict.fromkeys(counts, stripped.most_common(1)[0][0])
        if len(counts) > 1:
            warn(f"{source}: reading {' and '.join(map(repr, counts))} as one {noun}.")
    return chosen
