"""The addresses of network outputs, and their TLS."""

import secrets
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from rotorwave.core.errors import InputError, import_extra

_PKCS12_SUFFIXES = (".p12", ".pfx")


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
    """Verifies the server by ``ca``, or else by the system's authorities.

    ``ca`` and ``cert`` are PEM or PKCS #12, and ``password`` opens whichever needs one.
    """
    reading = ca
    try:
        if ca and ca.suffix.lower() in _PKCS12_SUFFIXES:
            context = ssl.create_default_context(cadata=_pkcs12_as_pem(ca, password).decode())
        else:
            context = ssl.create_default_context(cafile=ca)
        # Python 3.13 began to refuse authorities like TAK Server's, which lack optional extensions.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if (reading := cert) and cert.suffix.lower() in _PKCS12_SUFFIXES:
            # OpenSSL takes a key only from a file, so it lies there encrypted for a moment.
            wrapping = secrets.token_hex(32).encode()
            with tempfile.TemporaryDirectory() as folder:
                (pem := Path(folder, "cert.pem")).write_bytes(
                    _pkcs12_as_pem(cert, password, key_password=wrapping)
                )
                context.load_cert_chain(pem, password=wrapping)
        elif cert:
            # Without a password of any kind, OpenSSL would ask the terminal for one.
            context.load_cert_chain(cert, key, password or "")
    except OSError as error:
        raise InputError(
            f"{reading}: cannot be used for TLS ({error.strerror}). "
            "Give PEM or .p12 files, and the key's password if it has one."
        ) from error
    return context


def _pkcs12_as_pem(path: Path, password: str | None, key_password: bytes | None = None) -> bytes:
    """Its certificates and, encrypted with ``key_password`` if that is given, its key."""
    import_extra("cryptography", extra="live", needed_for="A .p12 file")
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

    try:
        key, first, others = pkcs12.load_key_and_certificates(
            path.read_bytes(), password.encode() if password else None
        )
    except ValueError:
        raise InputError(
            f"{path}: is no .p12 file, or its password is wrong. Set cot_key_password. "
            "TAK Server's scripts use atakatak unless they are told otherwise."
        ) from None
    pem = b"".join(one.public_bytes(Encoding.PEM) for one in filter(None, [first, *others]))
    if not pem or (key_password and not key):
        raise InputError(
            f"{path}: lacks a certificate or its key. The trust store goes in cot_ca, and the "
            "sensor's own file in cot_cert."
        )
    if key and key_password:
        encryption = serialization.BestAvailableEncryption(key_password)
        pem += key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)
    return pem
