"""The container of a model file: a zip of one JSON document and numbered arrays, with a checksum."""

import hashlib
import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from featlift.atomic import PathLike, writing
from featlift.errors import InputError, require

FORMAT = 2
MAX_UNPACKED_BYTES = 2 * 2**30

_HEADER, _DOCUMENT = "featlift.json", "model.json"
_MAX_HEADER_BYTES = 4096
# Members are written uncompressed, so only a file that was zipped again unpacks to more than its size.
_MAX_EXPANSION = 20


def write_archive(path: PathLike, document: Any, arrays: list[np.ndarray], version: int = FORMAT) -> None:
    """The same content always gives the same bytes."""
    members = [json.dumps(document, allow_nan=False, separators=(",", ":")).encode(), *map(_to_npy, arrays)]
    size = sum(map(len, members))
    require(size <= MAX_UNPACKED_BYTES, f"The model cannot be saved: {_too_large(size)}. Use pickle for it.")
    header = json.dumps({"format": version, "sha256": _digest(members)}).encode()
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in zip([_HEADER, *_names(len(arrays))], [header, *members], strict=True):
            archive.writestr(zipfile.ZipInfo(name), content)


def read_archive(path: PathLike) -> tuple[Any, list[np.ndarray], int]:
    """The document, the arrays and the format. An `InputError` says in a clause what is wrong."""
    with Path(path).open("rb") as file:
        require(
            file.read(2) == b"PK", "it is not a featlift model. `featlift fit` and featlift.save write those"
        )
        size = file.seek(0, io.SEEK_END)
        require(size <= 2 * MAX_UNPACKED_BYTES, _too_large(size))
        require(zipfile.is_zipfile(file), "it is cut short or damaged. Copy it again")
        with zipfile.ZipFile(file) as archive:
            header = _read_header(archive)
            unpacked = sum(info.file_size for info in archive.infolist() if info.filename != _HEADER)
            require(unpacked <= MAX_UNPACKED_BYTES, _too_large(unpacked))
            require(
                unpacked <= 2**20 + _MAX_EXPANSION * size,
                f"it unpacks to over {_MAX_EXPANSION} times its size, which no saved model does",
            )
            names = _names(len(archive.infolist()) - 2)
            require(
                {_HEADER, *names} == set(archive.namelist()), "it was altered: parts were added or removed"
            )
            members = [_read_member(archive, name) for name in names]
    require(_digest(members) == header["sha256"], "it was altered after saving: its checksum does not match")
    return json.loads(members[0]), [_from_npy(member) for member in members[1:]], header["format"]


def _names(n_arrays: int) -> list[str]:
    return [_DOCUMENT, *(f"arrays/{number}.npy" for number in range(n_arrays))]


def _too_large(size: int) -> str:
    return f"it takes {size / 2**30:,.1f} GiB, over the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB"


def _digest(members: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(member).digest() for member in members)).hexdigest()


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    require(_HEADER in archive.namelist(), "it is a zip file, but not a featlift model")
    require(archive.getinfo(_HEADER).file_size <= _MAX_HEADER_BYTES, "its header is too large")
    header: dict[str, Any] = json.loads(_read_member(archive, _HEADER))
    version = header["format"]
    if version > FORMAT:
        raise InputError(
            f"it has the newer format {version}, and this version reads {FORMAT}. Upgrade featlift"
        )
    require(version in range(1, FORMAT + 1), f"it has an unknown format, {version}")
    return header


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read no more than the declared size. Only deflate can be stopped there, of zip's compressions."""
    info = archive.getinfo(name)
    require(
        info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "it was zipped again in another way"
    )
    with archive.open(info) as member:
        return member.read(info.file_size)


def _to_npy(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    # The order in memory decides the order of sums, and so the last bit of a prediction.
    np.lib.format.write_array(buffer, array.copy(order="K"), version=(1, 0), allow_pickle=False)
    return buffer.getvalue()


def _from_npy(content: bytes) -> np.ndarray:
    """`numpy.load` would allocate whatever shape the header claims."""
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(buffer)
    require(dtype.kind in "biufcmMSU", "it holds an array of something other than numbers, dates or text")
    require(
        math.prod(shape) * dtype.itemsize == len(content) - buffer.tell() and max(shape, default=0) < 2**31,
        "one of its arrays has the wrong size",
    )
    values = np.frombuffer(content, dtype, offset=buffer.tell()).astype(dtype.newbyteorder("="))
    return values.reshape(shape, order="F" if is_fortran else "C")
