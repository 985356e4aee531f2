"""The model file: one safetensors file, whose layout docs/living-networks.md describes."""

import os
import zlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from coterie.atomic import replacing
from coterie.errors import InputError
from coterie.io.model_arrays import Arrays, from_arrays, to_arrays
from coterie.partition.model import Model

FORMAT, VERSION = "coterie-model", 1


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in to_arrays(model).items()}
    header = {"format": FORMAT, "version": str(VERSION), "crc32": _checksum(arrays)}
    with replacing(path) as scratch:
        try:
            save_file(arrays, scratch, header)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def is_model(path: str) -> bool:
    """Whether the file is named as a model, or begins as safetensors files do."""
    if path.endswith(".coterie") or not Path(path).is_file():
        return path.endswith(".coterie")
    with Path(path).open("rb") as stream:
        return stream.read(10)[4:] == b'\0\0\0\0{"'


def read_model(path: str | os.PathLike[str]) -> Model:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(file, "numpy") as stored:
            header = stored.metadata() or {}
            if header.get("format") != FORMAT:
                raise InputError(f"{path}: this is not a Coterie model")
            if int(header["version"]) > VERSION:
                raise InputError(
                    f"{path}: a newer Coterie saved this model (format {header['version']}; "
                    f"this one reads up to {VERSION}). Upgrade to open it."
                )
            if int(header["version"]) < 1:
                raise ValueError("there is no such version")
            names = stored.keys()
            arrays = {name: stored.get_tensor(name) for name in names}
        if header["crc32"] != _checksum(arrays):
            raise ValueError("its checksum does not match")
        return from_arrays(arrays)
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged, cut short or not a Coterie model ({error})") from error


def _checksum(arrays: Arrays) -> str:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"
