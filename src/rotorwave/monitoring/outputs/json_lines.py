"""Events as JSON Lines in a file."""

import json
from contextlib import suppress
from pathlib import Path

from rotorwave.core.files import unwritable
from rotorwave.monitoring.events import Event
from rotorwave.monitoring.outputs.outlet import Sink


def encode_event(event: Event) -> bytes:
    return json.dumps(event.to_json(), allow_nan=False).encode()


class LogFile(Sink[Event]):
    """Appends. The file is opened for each line, so that it can be rotated."""

    code = "log"
    status_every_s = 60.0

    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
        except OSError as error:
            raise unwritable(path, error) from error

    def send(self, item: Event) -> None:
        line = encode_event(item) + b"\n"
        with self._path.open("ab", buffering=0) as log:
            size_bytes = log.tell()
            try:
                while line:
                    line = line[log.write(line) :]
            except OSError:
                # A full disk takes half a line, which would spoil the next one too.
                with suppress(OSError):
                    log.truncate(size_bytes)
                raise
