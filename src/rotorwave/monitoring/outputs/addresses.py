"""The addresses of network outputs, and their TLS."""

import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from rotorwave.core.errors import InputError


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def parse_address(url: str, *, flag: str, ports: Mapping[str, int | None]) -> Address:
    """``ports`` has each scheme, with its usual port if there is one. No message quotes the URL."""
    if "@" in url:
        raise InputError(
            f"{flag} holds a user name or password, which anyone on this machine could read in the "
            "process list. Put credentials in the environment or the config file (docs/watch.md)."
        )
    try:
        parts = urlsplit(url.strip())
        port, host = parts.port or ports[parts.scheme], parts.hostname
        if host and port and not (parts.query or parts.fragment):
            host.encode("idna")
            return Address(parts.scheme, host, port, unquote(parts.path).strip("/"))
    except (ValueError, KeyError):
        pass
    forms = " or ".join(
        f"{scheme}://HOST{'' if port else ':PORT'}" for scheme, port in ports.items()
    )
    raise InputError(f"{flag} is not an address. Write it as {forms}.")


def tls_context(
    ca: Path | None, cert: Path | None = None, key: Path | None = None, password: str | None = None
) -> ssl.SSLContext:
    """Verifies the server by ``ca``, or else by the system's authorities."""
    reading = ca
    try:
        context = ssl.create_default_context(cafile=ca)
        if reading := cert:
            # Without a password of any kind, OpenSSL would ask the terminal for one.
            context.load_cert_chain(cert, key, password or "")
    except OSError as error:
        raise InputError(
            f"{reading}: cannot be used for TLS ({error.strerror}). "
            "Give PEM files, and the key's password if it has one."
        ) from error
    return context
