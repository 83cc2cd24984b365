"""When any model's answer may raise an alarm, and when the detector knows better."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rotorwave.features.emitters import EmitterTable


@dataclass(frozen=True)
class Safeguards:
    """``noise_like`` are the classes whose recordings show no signal.

    ``traffic`` has, for each class that the detector was run on, the harmless links that were all
    that it heard in some recordings. A Wi-Fi drone is made of `wifi`.
    """

    noise_like: Sequence[str] = ()
    traffic: dict[str, list[str]] = field(default_factory=dict)

    def joined(self, added: "Safeguards", old_classes: Sequence[str]) -> "Safeguards":
        """With those of more recordings. A class that had a signal keeps it."""
        traffic = {
            name: sorted({*self.traffic.get(name, ()), *added.traffic.get(name, ())})
            for name in self.traffic | added.traffic
        }
        fresh = [name for name in added.noise_like if name not in old_classes]
        return Safeguards([*self.noise_like, *fresh], traffic)

    def explained_away(self, name: str, table: EmitterTable) -> list[str]:
        """The harmless links that are all there is on the air, unless the class is made of one."""
        links = only_traffic(table)
        return [] if name not in self.traffic or set(links) & set(self.traffic[name]) else links


def only_traffic(table: EmitterTable) -> list[str]:
    """The harmless links on the air, if they leave only stray bursts unexplained."""
    airtimes_s, traffic = table.figures.airtime_s, table.traffic
    if table.established[~traffic].any() or airtimes_s[~traffic].sum() > airtimes_s[traffic].sum():
        return []
    return sorted(set(table[traffic].links))
