"""The saved file as a container: a zip of JSON and arrays, with a checksum and no code."""

import hashlib
import io
import json
import math
import os
import shutil
import zipfile
from pathlib import Path
from typing import IO
from uuid import uuid4

import numpy as np

from mdplm._version import __version__
from mdplm.io import format1
from mdplm.io.records import Tree
from mdplm.io.schema import FIT
from mdplm.layers.fit import Fit

FORMAT = 2
_DIGEST_SIZE = 64


def _to_json(value: Tree, archive: zipfile.ZipFile) -> Tree:
    match value:
        case np.generic():
            return _to_json(value.item(), archive)
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case list():
            return [_to_json(item, archive) for item in value]
        case tuple():
            return {"$tuple": _to_json(list(value), archive)}
        case dict() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _to_json(item, archive) for key, item in value.items()}
        case dict():
            return {"$dict": _to_json([list(pair) for pair in value.items()], archive)}
        case np.ndarray():
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, value, allow_pickle=False)
            return {"$array": name}
    return value


def _from_json(node: Tree, archive: zipfile.ZipFile) -> Tree:
    match node:
        case list():
            return [_from_json(item, archive) for item in node]
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(_from_json(items, archive))
        case {"$dict": pairs}:
            return dict(_from_json(pairs, archive))
        case {"$array": name}:
            with archive.open(name) as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case dict():
            return {key: _from_json(item, archive) for key, item in node.items()}
    return node


def _digest(file: IO[bytes]) -> bytes:
    """Of all but the end of the file, which holds it."""
    remaining, digest = file.seek(0, io.SEEK_END) - _DIGEST_SIZE, hashlib.sha256()
    file.seek(0)
    while remaining > 0:
        digest.update(file.read(min(remaining, 2**22)))
        remaining -= 2**22
    return digest.hexdigest().encode()


def write(fit: Fit, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        model = _to_json(FIT.write(fit), archive)
        header = {"format": FORMAT, "written_by": __version__, "model": model}
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, allow_nan=False))
        archive.comment = bytes(_DIGEST_SIZE)
    file.write(_digest(file))


def _can_stand_in(temporary: Path, target: Path) -> bool:
    """Gives it the target's owner and mode, if it can, and if the target has no other name."""
    if not target.exists():
        return True
    old, new = target.stat(), temporary.stat()
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(temporary, old.st_uid, old.st_gid)
    except PermissionError:
        return False
    finally:
        temporary.chmod(old.st_mode)
    return old.st_nlink == 1


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Writes beside the target and then renames, so a failure leaves any earlier file intact."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
        write(fit, buffer := io.BytesIO())
        Path(path).write_bytes(buffer.getbuffer())
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".mdplm-{uuid4().hex}.partial")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: its folder does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot save {target}: it is read-only")
    try:
        with open(temporary, "x+b") as file:
            is_renamed = _can_stand_in(temporary, target)
            write(fit, file)
            file.flush()
            os.fsync(file.fileno())
        (os.replace if is_renamed else shutil.copyfile)(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def read(file: IO[bytes]) -> Fit:
    with zipfile.ZipFile(file) as archive:
        if any(member.file_size > 1000 * (member.compress_size + 1) for member in archive.filelist):
            raise ValueError("it has an oversized part")
        header = json.loads(archive.read("model.json"))
        number, model = header["format"], header["model"]
        if number > FORMAT:
            raise ValueError(f"it has the newer format {number}; upgrade mdplm to open it")
        if _digest(file) != file.read():
            raise ValueError("it was altered or damaged, since its checksum does not match")
        if number == 1:
            return FIT.read(format1.migrated(_from_json(format1.retagged(model), archive)))
        return FIT.read(_from_json(model, archive))
