"""Finding what `Safeguards` needs in a few training recordings of each class."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rotorwave.core.cache import cached_json
from rotorwave.core.errors import hold_warnings, warn
from rotorwave.datasets.class_names import is_background
from rotorwave.features.emitters import cached_emitters, shows_emitters
from rotorwave.features.segments import NoFeatures, Segmenter
from rotorwave.models.catalog_features import CatalogFeatures
from rotorwave.models.safeguards import Safeguards, only_traffic
from rotorwave.recordings.recording import Recording

_CHECKED_RECORDINGS = 5
_CHECKED_S = 0.2


def fit_safeguards(data: CatalogFeatures, not_drones: Collection[str]) -> Safeguards:
    noise_like, traffic = [], {}
    for target, name in enumerate(data.classes):
        if is_background(name):
            continue
        own = np.flatnonzero(data.targets == target)
        some = own[:: -(-len(own) // _CHECKED_RECORDINGS)].tolist()
        recordings = [data.catalog.entries[row].recording for row in some]
        if np.mean([_holds_signal(x, data.segmenter) for x in recordings]) < 0.5:
            noise_like.append(name)
            if name not in not_drones:
                warn(
                    f"{name}: its recordings show nothing that can be told from noise, so noise "
                    "may be given its name, and it raises no alarm. Check them with scan."
                )
        elif name not in not_drones and all(map(shows_emitters, recordings)):
            if data.emitters:
                tables = [data.emitters[row] for row in some]
            else:
                tables = [cached_emitters(x.head(_CHECKED_S)) for x in recordings]
            traffic[name] = sorted({link for table in tables for link in only_traffic(table)})
    return Safeguards(noise_like, traffic)


def _holds_signal(recording: Recording, segmenter: Segmenter) -> bool:
    def check() -> bool:
        from rotorwave.features.signature.presence import PresenceCheck

        presence = PresenceCheck(NoFeatures())
        with hold_warnings():
            return any(presence.found for _ in replace(bare, extractor=presence).stream(recording))

    bare = Segmenter(segmenter.tuning, segmenter.segment_ms, NoFeatures())
    return cached_json("signals", (recording.fingerprint(), bare), check)
