"""What is wrong with a dataset, found from its summary's numbers and said in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rotorwave.core.units import format_count
from rotorwave.datasets.class_names import is_background
from rotorwave.dsp.statistics import OVER_SCALE_POWER, SATURATED_CLIP_RATIO
from rotorwave.dsp.types import Doubles, Mask

# A column with more values than this is a measurement or an identifier, not a grid.
MAX_GRID_VALUES = 30
_GAIN_GAP_DB = 6.0
# The share of (louder group, quieter group) pairs of recordings that must be in that order.
_GAIN_SEPARATION = 0.85
_NAMED = 6

Columns = Mapping[str, Sequence[Any]]
Statistics = Mapping[str, Doubles]


@dataclass(frozen=True)
class Finding:
    """``subjects`` lists in full the classes, files or cells that ``text`` is about.

    ``details`` has a line for each of them where they are too many for ``text``.
    """

    kind: str
    text: str
    subjects: Sequence[str] = ()
    advice: str = ""
    details: Sequence[str] = ()


def find_faults(
    paths: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[Any],
    conditions: Columns,
    statistics: Statistics,
    skipped: Sequence[str],
) -> list[Finding]:
    """``skipped`` says why each file that has no row could not be measured."""
    names = np.array(paths)
    return [
        *_unusable(skipped),
        *_silent(names, statistics),
        *_untestable_classes(labels, groups),
        *_gain_groups(np.array(labels), statistics),
        *_saturated(names, statistics),
        *_short(names, statistics),
        *_non_finite(names, statistics),
        *_holes(labels, grid_columns(labels, conditions)),
    ]


def grid_columns(labels: Sequence[str], conditions: Columns) -> Columns:
    """The conditions that were meant to be crossed with the classes."""

    def crosses(values: Sequence[Any]) -> bool:
        cells = {cell for cell in zip(labels, values, strict=True) if cell[1] is not None}
        count = len({value for _, value in cells})
        classes = len({label for label, _ in cells})
        # Otherwise each value belongs to one class, or each class has one value.
        nested = classes > 1 and len(cells) == max(count, classes)
        return 1 < count <= min(MAX_GRID_VALUES, len(values) / 2) and not nested

    return {name: values for name, values in conditions.items() if crosses(values)}


def _unusable(skipped: Sequence[str]) -> Iterator[Finding]:
    if skipped:
        yield Finding(
            "unusable",
            f"{format_count(len(skipped), 'file')} could not be measured.",
            [reason.partition(": ")[0] for reason in skipped],
            "Mend or remove each: training and scores would leave it out.",
            list(skipped),
        )


def _silent(paths: np.ndarray, statistics: Statistics) -> Iterator[Finding]:
    zero = statistics["avg_power"] == 0
    yield from _about_files(
        "silent",
        "all zeros",
        "No receiver gives that, so the capture failed. Record again, or remove them.",
        paths[zero],
    )
    if {"min_I", "max_I", "min_Q", "max_Q"} <= set(statistics):
        flat = [statistics[f"min_{part}"] == statistics[f"max_{part}"] for part in "IQ"]
        yield from _about_files(
            "constant",
            "one value throughout",
            "Check --format and the receiver, then record again or remove them.",
            paths[flat[0] & flat[1] & ~zero],
        )


def _untestable_classes(labels: Sequence[str], groups: Sequence[Any]) -> Iterator[Finding]:
    groups_of = defaultdict(set)
    for label, group in zip(labels, groups, strict=True):
        groups_of[label].add(group)
    if len(groups_of) == 1:
        yield Finding(
            "one-class",
            f"There is only one class, {labels[0]}, and a model needs at least two.",
            list(groups_of),
            "Put each class in a subfolder of its own. Background makes a good second class.",
        )
    elif lone := sorted(label for label, own in groups_of.items() if len(own) == 1):
        counts = Counter(labels)
        yield _listing(
            "small-class",
            f"{format_count(len(lone), 'class')} cannot be both learned and tested, having only "
            "one recording or one group",
            "Record more, in other sittings, or leave such a class out with --where.",
            lone,
            [f"{label} ({format_count(counts[label], 'recording')})" for label in lone],
        )


def _gain_groups(labels: np.ndarray, statistics: Statistics) -> Iterator[Finding]:
    """Split the classes in two by level, and see whether the halves are really apart."""
    from scipy.stats import mannwhitneyu

    with np.errstate(divide="ignore", invalid="ignore"):
        level_db = 10 * np.log10(statistics["avg_power"])
    # The floor follows the gain alone. Without it, an empty sky's low power would pass for gain.
    measure, usable = "power", ~np.vectorize(is_background, [bool])(labels)
    if "floor_power_db" in statistics:
        measure, level_db, usable = "noise floor", statistics["floor_power_db"], usable | True
    usable &= np.isfinite(level_db)
    labels, level_db, power = labels[usable], level_db[usable], statistics["avg_power"][usable]
    typical_db = {str(name): np.median(level_db[labels == name]) for name in np.unique(labels)}
    ranked, steps_db = sorted(typical_db, key=typical_db.__getitem__), sorted(typical_db.values())
    if len(ranked) < 2:
        return
    cut = min(
        range(1, len(ranked)),
        key=lambda cut: sum(np.var(half) * len(half) for half in (steps_db[:cut], steps_db[cut:])),
    )
    loud = np.isin(labels, ranked[cut:])
    gap_db = np.median(level_db[loud]) - np.median(level_db[~loud])
    test = mannwhitneyu(level_db[loud], level_db[~loud], alternative="greater")
    separation = test.statistic / (loud.sum() * (~loud).sum())
    if gap_db >= _GAIN_GAP_DB and separation >= _GAIN_SEPARATION and test.pvalue <= 0.051:
        high, low = (10 * np.log10(power[half].mean()) for half in (loud, ~loud))
        yield Finding(
            "gain",
            f"The classes fall into two gain groups about {gap_db:.0f} dB apart in median "
            f"{measure} (from {steps_db[cut] - steps_db[cut - 1]:.0f} to "
            f"{steps_db[-1] - steps_db[0]:.0f} dB, class against class): "
            f"{_listed(sorted(ranked[cut:]))} above {_listed(sorted(ranked[:cut]))}. Their mean "
            f"powers are {high:.1f} and {low:.1f} dBFS. A model that sees the level can name the "
            "class from gain or distance alone.",
            sorted(ranked[cut:]),
            "Use normalised features, and record every class at the same gain.",
            [f"{name} ({typical_db[name]:.0f} dBFS)" for name in reversed(ranked)]
            if max(cut, len(ranked) - cut) > _NAMED
            else (),
        )


def _saturated(paths: np.ndarray, statistics: Statistics) -> Iterator[Finding]:
    ratio = statistics.get("clip_ratio", np.zeros(len(paths)))
    unscaled = statistics.get("peak_power", np.zeros(len(paths))) > OVER_SCALE_POWER
    yield from _about_files(
        "scale",
        "far past full scale, so the clip ratio means nothing there",
        "If that is not how the samples were published, check --format.",
        paths[unscaled],
    )
    worst = _in_order((ratio > SATURATED_CLIP_RATIO) & ~unscaled, -ratio)
    yield from _about_files(
        "saturated",
        f"saturated, with over {SATURATED_CLIP_RATIO:.0%} of samples clipped",
        "Record again with less gain, or drop clipped segments with --set max_clip_ratio=0.01.",
        paths[worst],
        [f"{share:.0%}" for share in ratio[worst]],
    )


def _short(paths: np.ndarray, statistics: Statistics) -> Iterator[Finding]:
    length = statistics.get("duration_sec", statistics.get("sample_count"))
    if length is None:
        return
    share = length / np.nanmedian(length)
    # Where lengths vary anyway, only a file that is far shorter stands out.
    even = np.mean(abs(share - 1) < 0.02) >= 0.6
    shortest = _in_order(share < (0.98 if even else 0.25), share)
    yield from _about_files(
        "short",
        "shorter than the usual length",
        "Check that the capture or the copy was not cut off.",
        paths[shortest],
        [f"{part:.0%} of it" for part in share[shortest]],
    )


def _non_finite(paths: np.ndarray, statistics: Statistics) -> Iterator[Finding]:
    counts = sum(statistics.get(name, np.zeros(len(paths))) for name in ("nan_count", "inf_count"))
    yield from _about_files(
        "non-finite",
        "partly NaN or infinite",
        "Check --format. Segments with such samples are left out of training and scores.",
        paths[counts > 0],
    )


def _holes(labels: Sequence[str], columns: Columns) -> Iterator[Finding]:
    """Cells that most other classes fill: first of one condition, then of pairs of them."""
    missing: dict[tuple[str, tuple[tuple[str, Any], ...]], None] = {}
    for names in [*combinations(columns, 1), *combinations(columns, 2)]:
        classes_in = defaultdict(set)
        for label, *values in zip(labels, *(columns[name] for name in names), strict=True):
            if None not in values:
                classes_in[tuple(zip(names, values, strict=True))].add(label)
        classes = set().union(*classes_in.values())
        for cell, present in classes_in.items():
            if len(names) == 1 or len(present) >= len(classes) / 2:
                for label in classes - present:
                    if not any((label, (part,)) in missing for part in cell):
                        missing[label, cell] = None
    cells = sorted(
        (len(cell), f"{label} with {' and '.join(f'{name} {value}' for name, value in cell)}")
        for label, cell in missing
    )
    if cells:
        yield _listing(
            "holes",
            f"The class-by-condition grid has {format_count(len(cells), 'hole')}, never recorded",
            "Record them, or compare classes only in the conditions that they share (--where).",
            [text for _, text in cells],
        )


def _in_order(chosen: Mask, key: Doubles) -> np.ndarray:
    return np.flatnonzero(chosen)[np.argsort(key[chosen], kind="stable")]


def _about_files(
    kind: str, state: str, advice: str, paths: Iterable[str], figures: Sequence[str] = ()
) -> Iterator[Finding]:
    if files := [str(path) for path in paths]:
        shown = [f"{path} ({figure})" for path, figure in zip(files, figures, strict=False)]
        verb = "is" if len(files) == 1 else "are"
        count = format_count(len(files), "recording")
        yield _listing(kind, f"{count} {verb} {state}", advice, files, shown)


def _listing(
    kind: str, statement: str, advice: str, subjects: Sequence[str], shown: Sequence[str] = ()
) -> Finding:
    if len(shown := shown or subjects) > _NAMED:
        return Finding(kind, f"{statement}.", subjects, advice, shown)
    return Finding(kind, f"{statement}: {'; '.join(shown)}.", subjects, advice)


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - _NAMED:,} more" if len(items) > _NAMED else ""
    return ", ".join(items[:_NAMED]) + more
