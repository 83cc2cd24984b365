"""Working out, from one label for each recording, which emitters are the class's own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from rotorwave.datasets.class_names import is_background, is_harmless
from rotorwave.dsp.types import Indices, Mask
from rotorwave.features.emitters import EmitterTable, Status
from rotorwave.models.emitters.comparison import Comparison, compare
from rotorwave.models.emitters.templates import FRAGMENT, ROOM, Templates

# These bound the model file and the time to fit.
_MOST_RECORDINGS, _MOST_EMITTERS = 30, 8
# An emitter belongs to a class if it is in this share of the class's recordings.
_USUAL = 0.5
_NO_CONFLICT = 0.4
# A narrower emitter that keeps to one channel may be any gadget.
_VIDEO_WIDTH_HZ = 2.5e6
# Recordings' worth of belief, before any is tried, that a match is right and that it is not.
_PRIOR_RIGHT, _PRIOR_WRONG = 3.0, 0.1


def fit_templates(
    tables: Sequence[EmitterTable], targets: Indices, classes: Sequence[str]
) -> Templates | None:
    """``tables`` has each recording's emitters, and ``targets`` its position in ``classes``.

    None if no class is known by its emitters.
    """
    chosen = np.concatenate([_spread(np.flatnonzero(targets == x)) for x in range(len(classes))])
    tables, targets = [_worth_keeping(tables[x]) for x in chosen], targets[chosen]
    table = EmitterTable.join(tables)
    recordings = np.repeat(np.arange(len(tables)), [len(x) for x in tables])
    table = _without_false_cuts(table)
    found = compare(table, table)
    # One of which too little was measured would not even be recognised as itself.
    own = _own_emitters(table, found, recordings, targets, classes) & found.agree.diagonal()
    owners = np.where(own, targets[recordings], -1)
    roles = _roles(table, found.resemble & (owners[:, None] == owners), own)
    members = [np.flatnonzero(roles == role) for role in range(roles.max(initial=ROOM) + 1)]
    role_targets = np.array([owners[rows[0]] for rows in members], np.intp)
    figures = table.figures
    telling = table.flying | (figures.hops > 0) | (figures.width_hz >= _VIDEO_WIDTH_HZ)
    leads = np.array([telling[rows].mean() >= 0.5 for rows in members], bool)
    leads |= ~np.isin(role_targets, role_targets[leads])
    counts = [np.median(np.unique(recordings[rows], return_counts=True)[1]) for rows in members]
    timed = np.isin(np.arange(len(tables)), recordings[own & table.timed])
    if not timed.any():
        return None
    templates = Templates(
        table.rows,
        list(table.links),
        recordings,
        roles,
        targets,
        role_targets,
        np.array(counts, np.intp),
        leads,
        np.ones(len(classes), bool),
        np.eye(len(classes)),
        next((target for target, name in enumerate(classes) if is_background(name)), None),
    )
    templates = _validated(templates, tables, timed)
    return templates if templates.separable.any() else None


def recorded_tables(templates: Templates) -> list[EmitterTable]:
    """What they were fitted on, for fitting again with more classes."""
    count = len(templates.recording_targets)
    return [templates.table[templates.recordings == recording] for recording in range(count)]


def _spread(recordings: Indices) -> Indices:
    count = min(len(recordings), _MOST_RECORDINGS)
    return recordings[np.arange(count) * len(recordings) // max(count, 1)]


def _worth_keeping(table: EmitterTable) -> EmitterTable:
    kept = table[table.timed | table.flying]
    return kept[np.lexsort((-kept.figures.airtime_s, kept.traffic, ~kept.flying))[:_MOST_EMITTERS]]


def _without_false_cuts(table: EmitterTable) -> EmitterTable:
    """One at the band's edge is whole after all if it is as wide as others that are clear of it."""
    figures = table.figures
    whole = figures._replace(truncated=0 * figures.truncated)
    agree = compare(
        EmitterTable(np.column_stack(whole), table.links), table[figures.truncated == 0]
    ).agree
    truncated = figures.truncated * ~agree.any(axis=1)
    return EmitterTable(np.column_stack(figures._replace(truncated=truncated)), table.links)


def _own_emitters(
    table: EmitterTable,
    found: Comparison,
    recordings: Indices,
    targets: Indices,
    classes: Sequence[str],
) -> Mask:
    owners, sizes = targets[recordings], np.bincount(targets, minlength=len(classes)).clip(1)
    # Classes may differ by no more than a class's own measurements may err.
    agree = found.agree & ((owners[:, None] == owners) | (found.conflict < _NO_CONFLICT))
    heard_in = agree @ (recordings[:, None] == np.arange(len(targets)))
    heard_in[np.arange(len(table)), recordings] = True
    counts = heard_in.astype(int) @ (targets[:, None] == np.arange(len(classes)))
    shares, own_counts = counts / sizes, counts[np.arange(len(table)), owners]
    background = np.array([is_background(name) for name in classes])
    harmless = np.array([is_harmless(name) for name in classes])[owners]
    named = table.figures.status == Status.DRONE
    # The room's are in the background, or else in every class without being a drone's.
    in_background = shares[:, background].max(axis=1, initial=0)
    room = np.where(table.flying, in_background >= _USUAL, in_background > 0)
    room |= ~table.flying & (shares[:, ~background] >= _USUAL).all(axis=1) & (sum(~background) > 1)
    room |= background[owners] | (harmless & table.flying)
    usual = (own_counts > _USUAL * sizes[owners]) & ~room
    own = ~room & ~table.traffic & (usual | named | (table.flying & (own_counts > 1)))
    # A class of several makes has none in most recordings, but each in some and no other class.
    exclusive = ~room & ~table.traffic & (own_counts > 1) & (own_counts == counts.sum(axis=1))
    own |= exclusive & ~np.isin(recordings, recordings[own])
    # Only a class that has nothing else is made of what the detector calls harmless.
    return own | (usual & (own_counts > 1) & ~np.isin(owners, owners[own]))


def _roles(table: EmitterTable, alike: Mask, own: Mask) -> Indices:
    roles = np.full(len(table), ROOM)
    if own.any():
        roles[own] = connected_components(alike[np.ix_(own, own)], directed=False)[1]
    # Where a link's clock was mostly found, an emitter without one is a fragment of it.
    for role in range(roles.max(initial=ROOM) + 1):
        if table.timed[roles == role].mean() >= 0.5:
            roles[(roles == role) & ~table.timed] = FRAGMENT
    return roles


def _validated(templates: Templates, tables: Sequence[EmitterTable], timed: Mask) -> Templates:
    """Match each recording against the others. ``timed`` marks those with a class's clock."""
    count, targets = len(templates.separable), templates.recording_targets
    sizes, recognised = np.bincount(targets, minlength=count), timed.copy()
    matched = _PRIOR_RIGHT * np.eye(count) + _PRIOR_WRONG / count
    # A class's only recording would match its nearest relative, for want of any of its own.
    for recording in np.flatnonzero(sizes[targets] > 1).tolist():
        verdict, target = templates.assess(tables[recording], without=recording), targets[recording]
        named = [group.target for group in verdict.named]
        recognised[recording] &= target in named or (verdict.tied and verdict.open[target])
        if named:
            matched[target if target in named else named[0], target] += 1
    return replace(
        templates,
        separable=np.bincount(targets, recognised, count) > _USUAL * sizes,
        confusion=matched / matched.sum(axis=1, keepdims=True),
    )
