"""DroneRFa: ``T<type>[_D<distance>]_S<number>.mat``, each with two receiver channels."""

import re
from collections.abc import Iterator

from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.recipes.recipe import BACKGROUND, Recipe
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.hdf5 import open_pair
from rotorwave.recordings.metadata import Tag
from rotorwave.recordings.settings import FileContents

SAMPLE_RATE_HZ = 100e6
UNBROKEN_SAMPLES = 10_000_000

_NAMES = (
    *(BACKGROUND, "Phantom 3", "Phantom 4 Pro", "Matrice 200", "Matrice 100", "Air 2S"),
    *("Mini 3 Pro", "Inspire 2", "Mavic Pro", "Mini 2", "Mavic 3", "Matrice 300"),
    *("Phantom 4 Pro RTK", "Matrice 30T", "Avata", "home-built DJI", "Matrice 600 Pro", "VBar"),
    *("FrSky X20", "Futaba T6IZ", "Taranis Plus", "RadioLink AT9S", "Futaba T14SG"),
    *("Skydroid T12", "Skydroid T10"),
)
TYPES = {f"T{number:04b}": name for number, name in enumerate(_NAMES)}
_DISTANCES = {"D00": "20-40 m", "D01": "40-80 m", "D10": "80-150 m"}
_CENTERS_MHZ = (2440, 5800)
_OTHER_CENTERS_MHZ = {"T10010": (915, 2440), "T10100": (915, 2440)}


class DroneRfa(Recipe):
    name = "dronerfa"
    file_name = re.compile(r"(?P<type>T\d{4,5})(?:_(?P<distance>D\d\d))?_(?P<run>S\d+)\.mat", re.I)
    notes = (
        "DroneRFa's drone is usually on only one of a file's two channels, and both carry its "
        "label. --where band_mhz=2440 chooses one.",
    )

    def read(self, file: Blob) -> Iterator[Entry]:
        fields = self.fields(file)
        kind = self.look_up(file, "class code", fields["type"], TYPES)
        columns: dict[str, Tag] = {"run": fields["run"].upper(), "place": "indoor"}
        if fields["distance"]:
            distance = self.look_up(file, "distance", fields["distance"], _DISTANCES)
            columns |= {"place": "outdoor", "distance": distance}
        centers_mhz = _OTHER_CENTERS_MHZ.get(fields["type"].upper(), _CENTERS_MHZ)
        chosen = self.settings.channel
        for channel in (0, 1) if chosen is None else [self.settings.choose_channel(file.path, 2)]:
            store = open_pair(file, (f"RF{channel}_I", f"RF{channel}_Q"))
            starts = range(0, store.length, UNBROKEN_SAMPLES)
            captures = tuple((start, centers_mhz[channel] * 1e6) for start in starts)
            yield self.entry(
                file,
                FileContents(store, SAMPLE_RATE_HZ, captures),
                kind=kind,
                part=f"RF{channel}",
                group=file.path.stem,
                channel=channel,
                band_mhz=centers_mhz[channel],
                **columns,
            )
