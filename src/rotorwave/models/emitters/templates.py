"""Each class as the emitters that it was heard with, and finding those among others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rotorwave.dsp.types import Doubles, Indices, Mask
from rotorwave.features.emitters import EmitterTable, Status
from rotorwave.models.emitters.comparison import MAX_CONFLICT, MIN_EVIDENCE, compare
from rotorwave.models.emitters.verdict import EmitterVerdict, Group
from rotorwave.models.predictors import softmax

ROOM, FRAGMENT = -1, -2
# Below this probability, classes are tied and the aircraft gets no label from its emitters.
_CLEAR = 0.7
_IN_TIE = 0.05
# An emitter may be out of view, so the lack of one counts for little.
_MOST_ABSENCE_COST = 2.0
# A class's main links are those in this share of its recordings.
_MAIN_SHARE = 0.6
# Of a clock that was measured now and not in training, and so cannot be checked.
_UNCHECKED_COST = 2.0
_BACKGROUND_PROBABILITY = 0.9
_MOST_EMITTERS = 64
_GHOST_FILL, _SAME_PERIOD = 0.35, 1e-3


@dataclass(frozen=True, eq=False)
class Templates:
    """The training recordings' emitters. Each has a ``role``: one link of one class, or `ROOM`.

    A role that ``leads`` can name its class; the others only add to it. ``role_counts`` is how many
    emitters of a role one aircraft has. A ``separable`` class is known by its emitters in most
    recordings. ``confusion[i, j]`` is how often what matches class i is of class j.
    """

    rows: Doubles
    links: list[str]
    recordings: Indices
    roles: Indices
    recording_targets: Indices
    role_targets: Indices
    role_counts: Indices
    leads: Mask
    separable: Mask
    confusion: Doubles
    background: int | None

    @property
    def table(self) -> EmitterTable:
        return EmitterTable(self.rows, self.links)

    @cached_property
    def role_shares(self) -> Doubles:
        """Of its class's recordings, the share in which each role was heard."""
        heard = [len(set(self.recordings[self.roles == x])) for x in range(len(self.role_targets))]
        return heard / np.bincount(self.recording_targets)[self.role_targets]

    def describe(self, classes: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
        """Each class's links, by the figures of their most typical emitters."""
        described: dict[str, list[dict[str, Any]]] = {}
        for role, target in enumerate(self.role_targets):
            members = self.table[self.roles == role]
            typical = int(compare(members, members).evidence.sum(axis=1).argmax())
            described.setdefault(classes[target], []).append(members.describe(typical))
        return described

    def assess(self, table: EmitterTable, *, without: int | None = None) -> EmitterVerdict:
        """``without`` is a training recording to leave out."""
        rank = np.lexsort(
            (-table.figures.airtime_s, ~table.timed, ~table.established, ~table.flying)
        )
        chosen = rank[:_MOST_EMITTERS]
        search = _Search(self, table[chosen], self.recordings != without)
        groups = [
            Group(np.sort(chosen[x.rows]), x.probabilities, x.strangeness) for x in search.groups()
        ]
        if named := tuple(x for x in groups if x.probabilities.max() >= _CLEAR):
            closed = np.zeros(len(self.separable), bool)
            return EmitterVerdict(named, named[0].probabilities, named[0].strangeness, closed)
        if groups:
            tie = groups[0].probabilities
            return EmitterVerdict((), tie, 1 + _CLEAR - tie.max(), tie > _IN_TIE, tied=True)
        return search.without_match()


class _Search:
    """Matrices are (emitters, roles)."""

    def __init__(self, templates: Templates, table: EmitterTable, usable: Mask) -> None:
        self.templates, self.table = templates, table
        known = templates.table
        found = compare(table, known)
        agree = found.agree & usable
        self.in_room = (agree & (templates.roles == ROOM)).any(axis=1) & ~table.flying
        # A class is no better explained by having been measured in more detail.
        best = np.where(agree, found.evidence + found.cost, 0).max(axis=1, initial=0, keepdims=True)
        cost = found.cost + _UNCHECKED_COST * (table.timed[:, None] & ~known.timed)
        of_role = (templates.roles[:, None] == np.arange(len(templates.leads))) & usable[:, None]
        likelihood = np.where(agree, np.exp(-cost), 0) @ of_role / of_role.sum(axis=0).clip(1)
        self.fits = likelihood > 0
        self.value = best + np.log(likelihood + 1e-300)
        self.resembles = found.resemble @ of_role
        self.expected = of_role.any(axis=0) & (templates.role_shares >= _MAIN_SHARE)
        # What the detector has not named needs its timing, since a neighbour may share a shape.
        sure = (table.timed[:, None] & known.timed) | (table.figures.status == Status.DRONE)[
            :, None
        ]
        self.anchors = ((agree & sure) @ of_role) & templates.leads & ~_ghosts(table)[:, None]
        shortfall = np.maximum(MIN_EVIDENCE - found.evidence, 0) + found.cost / 4 + found.conflict
        self.misfit = np.where(of_role, shortfall[:, :, None], np.inf).min(axis=1, initial=np.inf)

    def groups(self) -> list[Group]:
        """The class that explains most takes its emitters, and so on while any can be anchored."""
        free, classes = np.ones(len(self.table), bool), range(len(self.templates.separable))
        found: list[tuple[Group, dict[int, int]]] = []
        while self.anchors[free].any():
            options = [self._explain(target, free) for target in classes]
            anchored = [any(self.anchors[pair] for pair in roles.items()) for _, roles in options]
            target = int(np.where(anchored, [score for score, _ in options], -np.inf).argmax())
            if not anchored[target]:
                break
            roles = options[target][1]
            own = np.isin(np.arange(len(free)), list(roles))
            free &= ~own
            if not self._is_part_of(found, roles):
                probabilities = softmax(np.array([[self._explain(x, own)[0] for x in classes]]))[0]
                misfit = min(self.misfit[pair] for pair in roles.items() if self.anchors[pair])
                strangeness = misfit / (misfit + MAX_CONFLICT)
                group = Group(
                    np.flatnonzero(own), probabilities @ self.templates.confusion, strangeness
                )
                found.append((group, roles))
        return self._joined([x for x, roles in found if not self._is_contradicted(roles, free)])

    def _joined(self, groups: list[Group]) -> list[Group]:
        """One that begins as another of its class ends is the same aircraft on a new channel."""
        figures, joined = self.table.figures, list[Group]()
        for group in groups:
            for place, other in enumerate(joined):
                start_s = max(figures.start_s[x.rows].min() for x in (group, other))
                stop_s = min(figures.stop_s[x.rows].max() for x in (group, other))
                if group.target == other.target and start_s > stop_s:
                    joined[place] = replace(other, rows=np.append(other.rows, group.rows))
                    break
            else:
                joined.append(group)
        return joined

    def _explain(self, target: int, among: Mask) -> tuple[float, dict[int, int]]:
        """The class's score, and the role of each emitter that it takes."""
        templates, score, roles = self.templates, 0.0, dict[int, int]()
        for role in np.flatnonzero(templates.role_targets == target).tolist():
            rows = [
                x for x in np.flatnonzero(among & self.fits[:, role]).tolist() if x not in roles
            ]
            rows.sort(key=lambda row: (not self.anchors[row, role], -self.value[row, role]))
            taken = rows[: templates.role_counts[role]]
            roles |= dict.fromkeys(taken, role)
            score += float(self.value[taken, role].clip(0).sum())
            if not taken:
                score -= _MOST_ABSENCE_COST * templates.role_shares[role] * templates.leads[role]
        return score, roles

    def _is_part_of(self, found: list[tuple[Group, dict[int, int]]], roles: dict[int, int]) -> bool:
        """Whether these are leftovers of an aircraft that was found, and not a second one."""
        targets = self.templates.role_targets
        rows, target = list(roles), targets[next(iter(roles.values()))]
        main = np.flatnonzero(self.expected & self.templates.leads & (targets == target))
        # One handset's packets may be sorted into two trains, which a steady channel's seldom are.
        steady = (self.table.figures.hops == 0) & ~(self.table.figures.fill < _GHOST_FILL)
        timed = self.table.timed[rows]
        whole = (timed & steady[rows]).any() or (timed.any() and set(main) <= set(roles.values()))
        return not whole and any(
            self.fits[np.ix_(rows, targets == group.target)].any(axis=1).all() for group, _ in found
        )

    def _is_contradicted(self, roles: dict[int, int], free: Mask) -> bool:
        """Whether a link of the class is missing, while its like is there with other timing."""
        targets = self.templates.role_targets
        missing = self.expected & (targets == targets[next(iter(roles.values()))])
        missing[list(roles.values())] = False
        strangers = free & self.table.timed & self.table.flying & ~self.fits.any(axis=1)
        return bool(self.resembles[np.ix_(strangers, missing)].any())

    def without_match(self) -> EmitterVerdict:
        templates, table, background = self.templates, self.table, self.templates.background
        of_class = templates.role_targets[:, None] == np.arange(len(templates.separable))
        # A class that the detector would have recognised is left open only if it may be too faint.
        foreign = table.established[:, None] & ~(self.fits @ of_class)
        possible = ~templates.separable | ~foreign.any(axis=0)
        nearest = self.misfit.min(axis=0, initial=np.inf)
        misfits = (
            np.where(of_class, nearest[:, None], np.inf).min(axis=0, initial=np.inf).clip(0, 50)
        )
        probabilities = softmax(-misfits[None] / MAX_CONFLICT)[0]
        strangeness = max(1.01, float(misfits.min()) / MAX_CONFLICT)
        if background is not None:
            if not (table.established & ~table.traffic & ~self.in_room).any():
                probabilities *= 1 - _BACKGROUND_PROBABILITY
                probabilities[background] += _BACKGROUND_PROBABILITY
                strangeness = 0.5
            possible[background] = np.delete(possible, background).any()
        return EmitterVerdict((), probabilities, strangeness, possible)


def _ghosts(table: EmitterTable) -> Mask:
    """Sparse trains on a busier one's clock: its collided bursts, or a hopper's replies."""
    figures = table.figures
    same_clock = abs(figures.period_s[:, None] / figures.period_s - 1) < _SAME_PERIOD
    busier = same_clock & (figures.airtime_s > 2 * figures.airtime_s[:, None])
    collided = busier.any(axis=1) & (figures.hops == 0) & (figures.fill < _GHOST_FILL)
    packets = figures.airtime_s / figures.burst_s
    sparser = packets[:, None] < _GHOST_FILL * packets
    other_length = ~np.isclose(figures.burst_s[:, None], figures.burst_s, rtol=0.1)
    return collided | (busier & sparser & other_length).any(axis=1)
