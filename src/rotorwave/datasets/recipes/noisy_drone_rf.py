"""Noisy Drone RF: one ``dataset.pt`` in version 1, and a ``.pt`` file a vector in version 2."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.csv_tables import read_rows, typed
from rotorwave.datasets.recipes.recipe import Recipe
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.locations import find_file
from rotorwave.recordings.settings import FileContents
from rotorwave.recordings.stores import Store
from rotorwave.recordings.torch_files import find_tensors

SAMPLE_RATE_HZ = 14e6
_CENTER_HZ = 2441.75e6
_OTHER_CENTERS_HZ = {"Taranis": 2440e6, "Turnigy": 2445e6}
_CLASS_TABLE = "class_stats.csv"


@dataclass
class NoisyDroneRf(Recipe):
    name = "noisy-drone-rf"
    file_name = re.compile(
        r"dataset\.pt|IQdata_sample\d+_target(?P<target>\d+)_snr(?P<snr>-?\d+(?:\.\d+)?)\.pt", re.I
    )
    notes = (
        "Noisy Drone RF has no recording identifiers. Vectors cut from one capture fall on both "
        "sides of every split, so its scores may be too high.",
        "Its snr_db is burst power over the noise in all 14 MHz, not in the burst's own band.",
    )

    _classes: dict[PurePath, dict[str, str]] = field(default_factory=dict)

    def read(self, file: Blob) -> Iterator[Entry]:
        fields, classes = self.fields(file), self._read_classes(file)
        if fields["target"]:
            (samples,) = find_tensors(file, ("x_iq",))
            kind = self.look_up(file, "class code", str(int(fields["target"])), classes)
            yield self._entry(file, samples.iq_stores()[0], kind, float(fields["snr"]), part="")
            return
        samples, targets, snrs = find_tensors(file, ("x_iq", "y", "snr"))
        stores, codes, snrs_db = samples.iq_stores(), targets.read_column(), snrs.read_column()
        if not len(stores) == len(codes) == len(snrs_db):
            raise InputError(f"{file.path}: x_iq, y and snr differ in length. Download it again.")
        kinds = {}
        for code in dict.fromkeys(codes.tolist()):
            try:
                kinds[code] = self.look_up(file, "class code", f"{code:g}", classes)
            except InputError as error:
                self.on_error(error)
        rows = zip(stores, codes.tolist(), snrs_db.tolist(), strict=True)
        for index, (store, code, snr_db) in enumerate(rows):
            if code in kinds:
                yield self._entry(file, store, kinds[code], float(snr_db), part=f"{index:05}")

    def _entry(self, file: Blob, store: Store, kind: str, snr_db: float, *, part: str) -> Entry:
        found = FileContents(store, SAMPLE_RATE_HZ, ((0, _OTHER_CENTERS_HZ.get(kind, _CENTER_HZ)),))
        snr = int(snr_db) if snr_db.is_integer() else snr_db
        return self.entry(file, found, kind=kind, part=part, snr_db=snr)

    def _read_classes(self, file: Blob) -> dict[str, str]:
        """The order of the classes is documented nowhere else, so it is never assumed."""
        folder = file.path.parent
        if folder not in self._classes:
            table = find_file(folder / _CLASS_TABLE) or find_file(folder.parent / _CLASS_TABLE)
            if table is None:
                raise InputError(
                    f"{file.path}: {_CLASS_TABLE}, which names its classes, is missing. "
                    "Put that file of the download beside it."
                )
            rows = read_rows(table, ("class", "class_int"), {}).values()
            self._classes[folder] = {
                str(typed(row["class_int"])): row["class"]
                for row in rows
                if {"class", "class_int"} <= row.keys()
            }
        return self._classes[folder]
