"""The scratch folder of a file that is larger than a tile."""

import hashlib
import shutil
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path

from .. import __version__, io
from ..cloud import Cloud
from ..denoiser import Controls, Denoiser
from ..errors import InputError
from ..tiling import DiskStore, scratch_store
from .settings import Settings
from .tasks import Task

_TEXT_BYTES_A_COLUMN = 14


def open_scratch(task: Task, denoiser: Denoiser, settings: Settings) -> AbstractContextManager[DiskStore]:
    """The store for this output, in the same place on every run. It resumes only the same input, model and controls."""
    output = task.output.resolve()
    parent = output.parent if settings.scratch is None else Path(settings.scratch)
    parent.mkdir(parents=True, exist_ok=True)
    controls = [getattr(settings, name) for name in Controls.__dataclass_fields__]
    job = (stamp(task.input), __version__, denoiser.engine.digest, denoiser.device.type, controls)
    return scratch_store(parent / f".scoredenoise-{hashlib.sha256(bytes(output)).hexdigest()[:12]}", repr(job))


def stamp(path: Path) -> tuple[int, int]:
    """Changes when the file is written to."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def output_bytes(task: Task, first: Cloud, count: int, settings: Settings) -> int:
    """A generous guess at the size of the output, from the input's size and its first chunk."""
    columns = 3 * settings.normals + settings.shift_field + settings.uncertainty + (settings.outliers == "flag")
    target = io.format_of(task.output)
    width = _TEXT_BYTES_A_COLUMN if target.name == "text" else 4
    if task.input.suffix.lower() == task.output.suffix.lower():
        return int(1.1 * task.input.stat().st_size) + count * width * columns
    fields = sum(values[:1].size for values in first.fields.values())
    return count * (24 + width * (columns + fields))


def check_space(store: DiskStore, task: Task, scratch: int, output: int) -> None:
    """Refuse a run that the disks cannot hold. The output is written in the scratch folder, and then moved."""
    folders = {folder.stat().st_dev: folder for folder in (store.folder.parent.parent, task.output.resolve().parent)}
    needs = Counter(dict.fromkeys(folders, output))
    needs[store.folder.stat().st_dev] += scratch - store.size()
    for device, folder in folders.items():
        if needs[device] > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"this needs about {needs[device] / 1e9:.3g} GB in {folder}, which has {free / 1e9:.3g} GB free; "
                "--scratch and -o choose other disks"
            )
