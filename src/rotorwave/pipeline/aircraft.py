"""Which emitters belong to one drone and its handset."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from rotorwave.detection import Emitter
from rotorwave.links import Link
from rotorwave.models.classification import Classification, Match
from rotorwave.pipeline.association import Association

Level = Literal["drone", "suspect", "friendly"]
_LEVELS: tuple[Level, ...] = ("drone", "suspect", "friendly")


@dataclass(frozen=True)
class Aircraft:
    """``id`` is that of its oldest emitter. One that only a model hears has none, and the id 0."""

    id: int
    title: str
    level: Level
    label: str | None
    emitters: tuple[Emitter, ...]

    @property
    def friendly(self) -> bool:
        return self.level == "friendly"

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(emitter.link for emitter in self.emitters))

    def to_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "level": self.level,
            "label": self.label,
            "emitters": [emitter.id for emitter in self.emitters],
            "links": self.links,
            "friendly": self.friendly,
        }


@dataclass(eq=False)
class _Group:
    emitters: list[Emitter]
    match: Match | None = None


def group_aircraft(
    emitters: Collection[Emitter], links: Mapping[str, Link], matches: Iterable[Match] = ()
) -> list[Aircraft]:
    """Drones first. ``matches`` are a model's: each is one aircraft, and no two are the same."""
    groups = _first_groups(emitters, links, matches)
    group_of = {emitter.id: group for group in groups for emitter in group.emitters}
    association = Association(links)
    pairs = itertools.combinations([e for group in groups for e in group.emitters], 2)
    scored = [(association.score(one, other), one.id, other.id) for one, other in pairs]
    likely = [(-score, one, other) for score, one, other in scored if score is not None]
    for _, one, other in sorted(likely):
        kept, added = group_of[one], group_of[other]
        if kept is not added and _may_merge(kept, added, association):
            kept.emitters += added.emitters
            kept.match = kept.match or added.match
            group_of.update({emitter.id: kept for emitter in added.emitters})
    aircraft = [_describe(group, links) for group in dict.fromkeys(group_of.values())]
    return sorted(aircraft, key=lambda one: (_LEVELS.index(one.level), one.id))


def with_band_label(aircraft: Sequence[Aircraft], named: Classification) -> list[Aircraft]:
    """Add a model's word on the whole band, which cannot say which of two aircraft it means."""
    if named.matches or not named.drone:
        return list(aircraft)
    if len(aircraft) == 1 and not aircraft[0].friendly:
        return [replace(aircraft[0], label=named.label, level="drone")]
    if any(one.level == "drone" for one in aircraft):
        return list(aircraft)
    return [Aircraft(0, model_title(named.label), "drone", named.label, ()), *aircraft]


def model_title(label: str) -> str:
    return f"{label} (by the model)"


def _first_groups(
    emitters: Collection[Emitter], links: Mapping[str, Link], matches: Iterable[Match]
) -> list[_Group]:
    def flies(e: Emitter) -> bool:
        return e.drone or e.suspect or (_is_ours(e, links) and not e.latest.standing)

    free, groups = {emitter.id: emitter for emitter in emitters}, []
    for match in matches:
        members = [free.pop(number) for number in match.emitters if number in free]
        if members and (not match.harmless or any(map(flies, members))):
            groups.append(_Group(members, match))
    return groups + [_Group([emitter]) for emitter in free.values() if flies(emitter)]


def _may_merge(one: _Group, other: _Group, association: Association) -> bool:
    if one.match and other.match:
        return False
    pairs = list(itertools.product(one.emitters, other.emitters))
    # A friendly aircraft mutes no other, so a separate radio is not taken for its handset.
    if any(group.match and group.match.harmless for group in (one, other)) and not any(
        association.one_radio(*pair) for pair in pairs
    ):
        return False
    return not any(association.excludes(*pair) for pair in pairs)


def _describe(group: _Group, links: Mapping[str, Link]) -> Aircraft:
    match, emitters = group.match, sorted(group.emitters, key=lambda emitter: emitter.id)
    named = [e for e in emitters if e.link in links and (e.drone or _is_ours(e, links))]
    level: Level = "drone" if named or (match and match.drone) else "suspect"
    if (match and match.harmless) or any(_is_ours(e, links) for e in named):
        level = "friendly"
    if named:
        # The video link says most about the kind of aircraft, and a slow beacon least.
        title = links[max(named, key=lambda e: (not e.latest.hops, e.count, e.id)).link].title
    elif match:
        title = model_title(match.label)
    else:
        title = suspect_title(emitters)
    return Aircraft(emitters[0].id, title, level, match.label if match else None, tuple(emitters))


def suspect_title(emitters: Iterable[Emitter]) -> str:
    kinds = sorted({"control" if emitter.latest.hops else "video" for emitter in emitters})
    return f"Possible drone (unlisted {' and '.join(kinds)} link)"


def _is_ours(emitter: Emitter, links: Mapping[str, Link]) -> bool:
    return emitter.link in links and links[emitter.link].friendly
