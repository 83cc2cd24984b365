"""DroneRF: ``<BUI><L|H>_<segment>.csv``, from two receivers that ran side by side."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.recipes.recipe import BACKGROUND, Recipe
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.number_lines import NumberLineStore
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents

SAMPLE_RATE_HZ = 40e6
# The authors plot the two halves as 2400 to 2480 MHz. The files themselves say nothing.
CENTERS_HZ = {"L": 2420e6, "H": 2460e6}

_MODES = {"00": "connected", "01": "hovering", "10": "flying", "11": "video"}
# Each code's type and flight mode.
CODES = {
    "00000": (BACKGROUND, ""),
    **{f"100{code}": ("Bebop", mode) for code, mode in _MODES.items()},
    **{f"101{code}": ("AR", mode) for code, mode in _MODES.items()},
    "11000": ("Phantom", _MODES["00"]),
}
# The recorder fetched 16-bit integers.
_FULL_SCALE = 32768.0


class DroneRf(Recipe):
    name = "dronerf"
    file_name = re.compile(r"(?P<code>\d{5})(?P<band>[LH])_(?P<segment>\d{1,9})\.csv", re.I)
    notes = (
        "DroneRF's segments of one type and mode are cut from one sitting, and most windows of a "
        "drone's file hold only noise. --group mode holds whole sittings out, where a class has "
        "several.",
    )

    def arrange(self, files: Sequence[Blob]) -> Iterable[Blob]:
        # An extracted copy often lies beside its archive. It comes last here, and so is kept.
        in_order = sorted(files, key=lambda file: file.seeks_quickly)
        by_key = {self._key(file): file for file in in_order}
        # An archive or folder of one receiver alone is a choice, not a loss.
        one_receiver = len({band for _, _, band in by_key}) == 1
        for (code, segment, band), file in sorted(by_key.items(), key=lambda item: item[0]):
            other = "H" if band == "L" else "L"
            if one_receiver or code not in CODES or (code, segment, other) in by_key:
                yield file
            else:
                self.on_error(
                    InputError(
                        f"{file.path}: its other half, {code}{other}_{segment}.csv, is missing. "
                        "Put both files in the dataset."
                    )
                )

    def read(self, file: Blob) -> Iterator[Entry]:
        code, segment, band = self._key(file)
        kind, mode = self.look_up(file, "class code", code, CODES)
        components = self.settings.sample_format.components if self.settings.sample_format else 2
        stored = replace(SampleFormat.parse("cf32"), components=components, full_scale=_FULL_SCALE)
        # Read as real numbers, the values are no longer around the receiver's centre.
        captures = ((0, CENTERS_HZ[band] if components == 2 else None),)
        yield self.entry(
            file,
            FileContents(NumberLineStore(stored, file), SAMPLE_RATE_HZ, captures),
            kind=kind,
            group=f"{code}_{segment}",
            mode=f"{kind} {mode}".strip(),
            band=band,
            segment=segment,
        )

    def _key(self, file: Blob) -> tuple[str, int, str]:
        fields = self.fields(file)
        return fields["code"], int(fields["segment"]), fields["band"].upper()
