"""Writing files so that a crash or a full disk leaves the old one or none."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rotorwave.core.errors import InputError, WriteError

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_path(path: PathLike, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden temporary path, and rename it to ``path`` if the block succeeds.

    ``durable`` waits for the disk first, which a file that can be recomputed need not.
    """
    target = Path(path)
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        if durable:
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise unwritable(target, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose contents move into the empty ``path`` if the block succeeds."""
    staged = path / PARTIAL_SUFFIX
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - {staged}):
        raise InputError(f"{path}: already exists. Choose a new or empty folder.")
    try:
        shutil.rmtree(staged, ignore_errors=True)
        yield staged
        for child in staged.iterdir():
            child.rename(path / child.name)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def unwritable(target: Path, error: OSError) -> WriteError:
    reason = os.strerror(error.errno) if error.errno else error
    return WriteError(
        f"{target}: cannot be written ({reason}). Free some space or choose another place."
    )


def escape_name(text: str) -> str:
    """A user's text as one part of a path or topic. Different texts stay different."""
    return re.sub(
        r"[^\w .-]|^[ .]|[ .]$",
        lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode(errors="replace")),
        text,
    )


def check_output(path: PathLike, *, suffix: str) -> Path:
    """Refuse an output path before the work starts.

    Insisting on the suffix is what keeps a slip of the shell from replacing a recording.
    """
    target = Path(path)
    if target.suffix.lower() != suffix:
        raise InputError(f"{target}: this output is a {suffix} file. End its name in {suffix}.")
    if target.is_dir():
        raise InputError(f"{target}: is a folder. Give the name of a file to write.")
    return target
