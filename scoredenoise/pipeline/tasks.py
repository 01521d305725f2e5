"""Which file goes where, settled before any work."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import io
from ..atomic import real
from ..errors import InputError
from ..outputs import check_outputs, same_file
from .settings import PathLike, Settings


@dataclass(frozen=True)
class Task:
    """One input, and the files to make from it."""

    input: Path
    output: Path
    report: Path | None = None

    @classmethod
    def of(cls, path: Path, output: PathLike | None, report: PathLike | None, several: bool = False) -> Task:
        """With several inputs, `output` and `report` are folders. With one, they are if they look like folders."""
        if output is None:
            target = io.output_path(path)
        else:
            target = _folder(output) / io.output_path(path).name if several or _is_folder(output) else Path(output)
        if report is None:
            return cls(path, target)
        return cls(
            path, target, _folder(report) / f"{target.name}.html" if several or _is_folder(report) else Path(report)
        )

    @property
    def targets(self) -> list[Path]:
        """The files that will be written."""
        return [self.output] if self.report is None else [self.output, self.report]

    def check(self, settings: Settings) -> None:
        """Refuse targets that cannot be written, or that would destroy something."""
        if self.report and same_file(self.report, self.input):
            raise InputError(f"{self.report}: the report needs a name of its own")
        if self.report and self.report.exists() and io.is_cloud_file(self.report):
            raise InputError(f"{self.report}: is a point cloud, which a report never replaces; use --report NAME.html")
        if not settings.overwrite and self.input.exists() and same_file(self.output, self.input):
            raise InputError(f"{self.output}: is the input; --overwrite replaces it")
        if settings.checkpoints is not None and same_file(self.output, Path(settings.checkpoints)):
            raise InputError(f"{self.output}: holds the checkpoints, which an output never replaces")
        check_outputs(self.targets, settings.overwrite)


def expand(inputs: Iterable[PathLike], settings: Settings) -> list[Path]:
    """Each file once, with a folder replaced by its clouds. A folder that has none stays, to be refused."""
    paths: dict[Path, Path] = {}
    for given in map(Path, inputs):
        inside = sorted(path for path in given.iterdir() if _is_input(path, settings)) if given.is_dir() else []
        for path in inside or [given]:
            paths.setdefault(real(path), path)
    return list(paths.values())


def _is_input(path: Path, settings: Settings) -> bool:
    others = settings.reading.intrinsics, settings.checkpoints
    if any(isinstance(other, str | os.PathLike) and same_file(Path(other), path) for other in others):
        return False
    return path.is_file() and not path.name.startswith(".") and ".denoised." not in path.name and io.is_cloud_file(path)


def _is_folder(path: PathLike) -> bool:
    return Path(path).is_dir() or os.fspath(path).endswith(("/", os.sep))


def _folder(path: PathLike) -> Path:
    folder = Path(path)
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() == ".html" or io.is_cloud_file(folder)):
        raise InputError(f"{folder}: several inputs need a folder to go to, and this names a file")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
