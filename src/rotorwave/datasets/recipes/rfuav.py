"""RFUAV: ``<class>/[VTSBW=<MHz>/]pack<N>_<from>-<to>s.iq``, described by ``pack<N>.xml``."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from xml.etree import ElementTree

from rotorwave.core.errors import InputError
from rotorwave.core.units import parse_hz, parse_rate_hz
from rotorwave.datasets.catalog import Entry
from rotorwave.datasets.recipes.recipe import Recipe, folders_above
from rotorwave.recordings.blobs import Blob
from rotorwave.recordings.formats import require_samples
from rotorwave.recordings.locations import list_files
from rotorwave.recordings.metadata import Tag
from rotorwave.recordings.sample_format import SampleFormat
from rotorwave.recordings.settings import FileContents
from rotorwave.recordings.stores import InterleavedStore

_BANDWIDTH_FOLDER = re.compile(r"VTSBW=(\d{1,4})", re.IGNORECASE)
_DESCRIPTION = re.compile(r"pack(\d+)\.xml", re.IGNORECASE)
_MAX_XML_BYTES = 1_000_000


@dataclass
class Rfuav(Recipe):
    name = "rfuav"
    file_name = re.compile(r"pack(?P<pack>\d{1,9})_(?P<second>\d{1,9})-\d+s\.iq", re.IGNORECASE)
    notes = (
        "RFUAV's chunks of one pack are one recording, and stay together. A class with a single "
        "pack can be scored only with --group path, which leaks.",
    )

    _descriptions: dict[PurePath, dict[int, Blob]] = field(default_factory=dict)

    def read(self, file: Blob) -> Iterator[Entry]:
        fields, folders = self.fields(file), folders_above(file)
        pack = int(fields["pack"])
        columns: dict[str, Tag] = {"pack": pack, "second": int(fields["second"])}
        if bandwidth := _BANDWIDTH_FOLDER.fullmatch(folders[0]):
            columns["bandwidth_mhz"] = int(bandwidth[1])
        # The XML's own Drone field is wrong in five packs.
        kind = re.sub(r"\.(rar|zip)$", "", folders[1 if bandwidth else 0], flags=re.IGNORECASE)
        group = "/".join([kind, *folders[: 1 if bandwidth else 0], f"pack{pack}"])
        rate_hz, center_hz = _read_tuning(self._description(file, pack))
        store = InterleavedStore(self.settings.sample_format or SampleFormat.parse("cf32"), file)
        require_samples(file.path, store)
        found = FileContents(store, rate_hz, ((0, center_hz),))
        yield self.entry(file, found, kind=kind, group=group, **columns)  # type: ignore[arg-type]

    def _description(self, file: Blob, pack: int) -> Blob:
        folder = file.path.parent
        if folder not in self._descriptions:
            self._descriptions[folder] = {
                int(match[1]): other
                for other in list_files(folder, self.on_error)
                if other.path.parent == folder
                and (match := _DESCRIPTION.fullmatch(other.path.name))
            }
        nearby = self._descriptions[folder]
        if pack in nearby:
            return nearby[pack]
        # Under DJI MINI3, pack1.xml describes the chunks of pack2.
        if len(nearby) == 1:
            return next(iter(nearby.values()))
        raise InputError(
            f"{file.path}: pack{pack}.xml, which gives its rate and centre, is missing. "
            "Put that file of the download beside it."
        )


def _read_tuning(description: Blob) -> tuple[float, float]:
    """ScaleFactor is left alone: the samples are already scaled."""
    try:
        root = ElementTree.fromstring(description.read_all(limit_bytes=_MAX_XML_BYTES))
        rate, center, kind = (
            root.findtext(f".//{name}", "").strip()
            for name in ("SampleRate", "CenterFrequency", "DataType")
        )
        if kind.lower() not in ("", "complex float"):
            raise ValueError(f"DataType is {kind!r}, not Complex Float")
        return parse_rate_hz(rate, name="SampleRate"), parse_hz(center, name="CenterFrequency")
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{description.path}: cannot be used ({str(error).split('. ')[0]}). Download it again."
        ) from error
