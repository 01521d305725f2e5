"""The scratch folder of a survey, or of a file that is larger than a tile."""

import hashlib
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from .. import __version__
from ..atomic import real, stamp
from ..denoiser import Controls, Denoiser
from ..errors import InputError
from ..tiling import DiskStore, scratch_store
from .settings import Settings
from .tasks import Task


def open_scratch(
    output: Path, denoiser: Denoiser, settings: Settings, source: Path | None = None
) -> AbstractContextManager[DiskStore]:
    """The store for this output, in the same place on every run. It resumes only the same input, model and controls."""
    output = real(output)
    parent = output.parent if settings.scratch is None else Path(settings.scratch)
    parent.mkdir(parents=True, exist_ok=True)
    controls = [getattr(settings, name) for name in Controls.__dataclass_fields__]
    job = (source and stamp(source), __version__, denoiser.engine.digest, denoiser.device.type, controls)
    return scratch_store(parent / f".scoredenoise-{hashlib.sha256(bytes(output)).hexdigest()[:12]}", repr(job))


def check_space(task: Task, output: int, store: DiskStore, scratch: int) -> None:
    """Refuse a run whose output and whose tiles, of so many bytes, the disks cannot hold."""
    needs = [(real(task.output).parent, output), (store.folder.parent.parent, scratch - store.size())]
    for folder, _ in needs:
        need = sum(size for other, size in needs if other.stat().st_dev == folder.stat().st_dev)
        if need > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"this needs about {need / 1e9:.3g} GB in {folder}, which has {free / 1e9:.3g} GB free; "
                "--scratch and -o choose other disks"
            )
