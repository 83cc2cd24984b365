"""Recordings that hold the same samples, also rescaled, converted or cut elsewhere."""

from collections import defaultdict

import numpy as np

from rotorwave.core.units import format_count
from rotorwave.datasets.findings import Finding
from rotorwave.evaluation.audit.study import Outcome, Study
from rotorwave.evaluation.audit.subject import Subject
from rotorwave.evaluation.result_tables import ResultTable
from rotorwave.features.forensics import MARK_SAMPLES, read_marks
from rotorwave.recordings.recording import Recording

# Of 256, where unrelated marks differ in half.
_MAX_DIFFERING_BITS = 32
_MAX_MARKS_PER_WORD = 4
_REACH_SAMPLES = 1 << 17
_MIN_CORRELATION = 0.6
_MIN_SHARE_ALIKE = 0.95
_NAMED = 3

Pairs = set[tuple[int, int]]
Place = tuple[Recording, float]


def _run(subject: Subject) -> Outcome:
    data, predictions = subject.data, subject.trial.predictions
    entries = data.catalog.entries
    firsts: dict[str, int] = {}
    originals = [firsts.setdefault(x.content, row) for row, x in enumerate(data.recordings)]
    exact = {(first, row) for row, first in enumerate(originals) if first != row}
    near = {(a, b) for a, b in _sharing_samples(subject) if originals[a] != originals[b]}
    near = {(originals[a], originals[b]) for a, b in near}
    fold_of = dict(zip(predictions.recordings, predictions.by_recording.folds, strict=True))
    across = {
        (a, b)
        for a, b in near
        if fold_of.get(a) != fold_of.get(b) and data.groups[a] != data.groups[b]
    }
    relabelled = {(a, b) for a, b in exact | near if entries[a].label != entries[b].label}
    counts = {
        "exact copies, which are kept in one fold": exact,
        "other pairs that share samples": near,
        "of those, across folds": across,
        "with different labels": relabelled,
    }
    cells = {name: {"pairs": len(pairs)} for name, pairs in counts.items()}
    grid = ResultTable("duplicates", "Recordings that hold the same samples", "Kind", cells)
    # Overlapping cuts that the user has already put in one group are no fault.
    ungrouped = {(a, b) for a, b in exact | near if entries[a].group != entries[b].group}
    if not (faults := sorted(ungrouped | relabelled)):
        return Outcome([grid])
    names = [f"{entries[a].path} and {entries[b].path}" for a, b in faults]
    text = (
        f"{format_count(len(faults), 'pair')} of recordings are duplicates, holding the same "
        f"samples: {'; '.join(names[:_NAMED])}{'; and more' * (len(names) > _NAMED)}. "
    )
    if across:
        text += f"{len(across)} of them lie across folds, which raises the score. "
    if relabelled:
        text += f"{len(relabelled)} of them have two labels. "
    advice = "Delete one of each pair, or give both the same group."
    return Outcome([grid], [Finding("duplicates", text + advice, names)])


def _sharing_samples(subject: Subject) -> Pairs:
    """Only marks that agree in a whole 32-bit word are compared, so the work grows linearly."""
    data, pairs = subject.data, set()
    seen: dict[tuple[int, bytes], dict[int, tuple[int, Place]]] = defaultdict(dict)
    for row, (entry, ours) in enumerate(zip(data.catalog, data.recordings, strict=True)):
        for segment, sample, bits in read_marks(subject.forensics[row].read()):
            place = (entry.recording, ours.start_s[segment] + sample / data.tuning.sample_rate_hz)
            mark = int.from_bytes(bits)
            alike: dict[int, tuple[int, Place]] = {}
            for word in ((start, bits[start : start + 4]) for start in range(0, len(bits), 4)):
                alike |= seen[word]
                if len(seen[word]) < _MAX_MARKS_PER_WORD:
                    seen[word].setdefault(mark, (row, place))
            for other_mark, (other, other_place) in alike.items():
                close = (mark ^ other_mark).bit_count() <= _MAX_DIFFERING_BITS
                new = other != row and (other, row) not in pairs
                if close and new and _alike_throughout(place, other_place):
                    pairs.add((other, row))
    return pairs


def _alike_throughout(*places: Place) -> bool:
    """A repeated frame or a clipped burst can match a mark. Only a copy matches in the pauses."""
    middles = [(x, round(time_s * x.sample_rate_hz)) for x, time_s in places]
    before = min(_REACH_SAMPLES, *(middle for _, middle in middles))
    after = min(_REACH_SAMPLES, *(len(x) - middle for x, middle in middles))
    count = (before + after) // MARK_SAMPLES
    pieces = [x[at - before : at - before + count * MARK_SAMPLES] for x, at in middles]
    first, second = (np.diff(x.reshape(count, MARK_SAMPLES)) for x in pieces)
    common = np.sum(first * second.conj(), axis=1).real
    most = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return bool(count and np.mean(common >= _MIN_CORRELATION * most) >= _MIN_SHARE_ALIKE)


DUPLICATES = Study(
    "duplicates",
    "Duplicate recordings",
    "Checksums find exact copies. The signs of short spectra, at each segment's start and highest "
    "peak, find copies that were rescaled, converted or cut elsewhere, and the samples confirm it.",
    _run,
    "data",
    can_find_faults=True,
)
