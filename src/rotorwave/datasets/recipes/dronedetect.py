"""DroneDetect V2: ``<interference>/<model>_<mode>/<prefix>_<II><FF>_<run>.dat``."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rotorwave.core.errors import InputError
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.recipes.recipe import Recipe, folders_above
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.formats import read_blob, require_samples
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents

SAMPLE_RATE_HZ = 60e6
CENTER_HZ = 2437.5e6
MODELS = ("AIR", "DIS", "INS", "MIN", "MP1", "MP2", "PHA")
INTERFERENCE = {"00": "clean", "01": "bluetooth", "10": "wifi", "11": "both"}
MODES = {"00": "ON", "01": "HO", "10": "FY"}

_FOLDER = re.compile(r"(\w+)_(ON|HO|FY)", re.IGNORECASE)


class DroneDetect(Recipe):
    name = "dronedetect"
    # The Parquet files of the published analysis mirror the layout, and state no rate either.
    file_name = re.compile(
        r"\w+_(?P<interference>\d\d)(?P<mode>\d\d)_(?P<run>\d\d)\.(?P<suffix>dat|parquet)", re.I
    )
    notes = (
        "DroneDetect has no background class, and each aircraft was probably recorded in one "
        "sitting, so no split shows that a model would work on another day or receiver.",
        "DroneDetect has no hovering DIS, and no flying PHA without Wi-Fi.",
    )

    @classmethod
    def claims(cls, file: Blob) -> bool:
        return super().claims(file) and _FOLDER.fullmatch(folders_above(file)[0]) is not None

    def read(self, file: Blob) -> Iterator[Entry]:
        fields, folder = self.fields(file), folders_above(file)[0]
        # The files of MP1 and MP2 begin MA1 and MAV, so only the folder names the model.
        model_code, _, folder_mode = folder.rpartition("_")
        model = self.look_up(file, "model", model_code, {name: name for name in MODELS})
        interference = self.look_up(file, "interference", fields["interference"], INTERFERENCE)
        mode = self.look_up(file, "flight mode", fields["mode"], MODES)
        if mode != folder_mode.upper():
            raise InputError(
                f"{file.path}: its name says {mode} and its folder {folder_mode}. "
                "Move it to the folder that it came in."
            )
        yield self.entry(
            file,
            self._find_samples(file, raw=fields["suffix"].lower() == "dat"),
            kind=model,
            interference=interference,
            mode=mode,
            type_mode=f"{model}_{mode}",
            run=int(fields["run"]),
        )

    def _find_samples(self, file: Blob, *, raw: bool) -> FileContents:
        stated = self.settings.sample_format or (SampleFormat.parse("cf32") if raw else None)
        found = read_blob(file, replace(self.settings, sample_format=stated))
        require_samples(file.path, found.store)
        if found.sample_rate_hz:
            return found
        return replace(found, sample_rate_hz=SAMPLE_RATE_HZ, captures=((0, CENTER_HZ),))
