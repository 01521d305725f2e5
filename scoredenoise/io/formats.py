"""The one table of formats."""

import os
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Format:
    """A file format. Its module has `reader(path, options)` and, if it is writable, `writer(cloud, target)`."""

    name: str
    suffixes: tuple[str, ...]
    module: str
    signature: bytes | None = None
    """A regular expression that the first bytes match, for the formats that identify themselves."""
    writable: bool = True
    round_trips: bool = True
    """Whether an input gives this format when no output is named. Otherwise it gives PLY."""

    def load(self) -> ModuleType:
        """Import the format's code, and with it the libraries that only this format needs."""
        return import_module(f".{self.module}", __package__)


FORMATS = (
    Format("PLY", (".ply",), "ply", rb"(?i)ply[ \t]*[\r\n]"),
    Format("PCD", (".pcd",), "pcd", rb"(?ims).*^fields[ \t].*^size[ \t].*^data[ \t]+(ascii|binary)"),
    Format("LAS", (".las",), "las", rb"LASF"),
    Format("LAZ", (".laz",), "las", rb"LASF"),
    Format("XYZ", (".xyz", ".txt", ".asc", ".xyzn", ".xyzrgb"), "text"),
    Format("CSV", (".csv",), "text"),
    Format("TSV", (".tsv",), "text"),
    Format("PTS", (".pts",), "text"),
    Format("OBJ", (".obj",), "obj"),
    Format("OFF", (".off",), "off", rb"(\s|#[^\r\n]*[\r\n])*(ST)?C?N?OFF[\s\d]"),
    Format("NumPy", (".npy",), "npy", rb"\x93NUMPY"),
    Format("nuScenes", (".pcd.bin",), "lidar_bin"),
    Format("KITTI", (".bin",), "lidar_bin"),
    Format("depth PNG", (".png",), "depth", rb"\x89PNG"),
    Format("PTX", (".ptx",), "ptx", writable=False, round_trips=False),
    Format("E57", (".e57",), "e57", rb"ASTM-E57", round_trips=False),
)
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}


def _suffix(path: PathLike) -> str | None:
    return next(filter(Path(path).name.lower().endswith, _BY_SUFFIX), None)


def is_cloud_file(path: PathLike) -> bool:
    """Whether the name ends like a format that can be read."""
    return _suffix(path) is not None


def format_of(path: PathLike) -> Format:
    """The format that the name says, in any case."""
    suffix = _suffix(path)
    if suffix is None:
        raise InputError(f"{path}: unknown extension {Path(path).suffix!r}; the known ones are {' '.join(_BY_SUFFIX)}")
    return _BY_SUFFIX[suffix]


def output_path(path: PathLike, tag: str = "denoised") -> Path:
    """`a.ply` gives `a.denoised.ply` beside it. PTX and E57 give PLY."""
    name, same = Path(path).name, format_of(path).round_trips
    cut = len(name) - len(_suffix(path) or "")
    stem = re.sub(r"(?i)\.copc$", "", name[:cut])
    return Path(path).with_name(f"{stem}.{tag}{name[cut:] if same else '.ply'}")
