"""Generating and completing, from files to files."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import io
from ..atomic import together
from ..cloud import Cloud
from ..errors import InputError
from ..io.depth import DepthLayout
from ..io.masks import read_mask
from ..outputs import check_outputs
from ..progress import Progress, silent
from .completion import complete
from .generation import categories_of, stream
from .meshing import to_mesh
from .model import Model, Sampling
from .plotting import plot_shape, require_figures
from .shape import Shape

PathLike = str | os.PathLike[str]


def generate_files(
    folder: PathLike,
    count: int = 1,
    category: str | None = None,
    *,
    seed: int = 0,
    denoise: bool = False,
    mesh: bool = False,
    plot: bool = False,
    overwrite: bool = False,
    model: Model | None = None,
    sampling: Sampling | None = None,
    progress: Progress = silent,
) -> list[io.Written]:
    """Write each shape as `<category>-<seed>-<index>.ply` as soon as it is done.

    It is a cloud, or with `mesh` a closed mesh. `plot` adds a PNG beside it.
    """
    model = model or Model()
    categories = categories_of(model, count, category)
    stems = [re.sub(r"[^\w-]", "_", name) for name in categories]  # a weights file may name its classes anything
    paths = [Path(folder, f"{stem}-{seed}-{index:03d}.ply") for index, stem in enumerate(stems)]
    if plot:
        require_figures()
    if denoise:
        from ..denoiser import Denoiser

        denoiser = Denoiser(device=model.device)
    Path(folder).mkdir(parents=True, exist_ok=True)
    check_outputs([*paths, *(path.with_suffix(".png") for path in paths if plot)], overwrite)
    written = []
    for path, shape in zip(paths, stream(model, categories, seed, sampling or Sampling(), progress), strict=True):
        if denoise:
            shape = replace(shape, points=denoiser(shape.points))
        picture = path.with_suffix(".png") if plot else None
        with together([path, picture]):
            written.append(io.write_mesh(path, to_mesh(shape)) if mesh else io.write(path, shape.points.astype("f4")))
            if picture:
                plot_shape(shape, picture)
    return written


def complete_file(
    path: PathLike,
    output: PathLike | None = None,
    reading: io.ReadOptions | None = None,
    category: str | None = None,
    *,
    mask: PathLike | None = None,
    pick: tuple[int, int] | None = None,
    seed: int = 0,
    mesh: bool = False,
    plot: bool = False,
    overwrite: bool = False,
    model: Model | None = None,
    sampling: Sampling | None = None,
    progress: Progress = silent,
) -> tuple[io.Written, Shape]:
    """Complete an object in a depth PNG, by default into `<name>.completed.ply`. `mask` is an image file.

    In a cloud, a field marks the observed points. With `mesh`, the output is a closed mesh instead.
    """
    image = io.read(path, reading)
    if not isinstance(image.layout, DepthLayout) or image.grid is None:
        raise InputError(f"{path}: completion takes a 16-bit depth PNG, not a {io.format_of(path).name} file")
    target = Path(output or io.output_path(path, "completed").with_suffix(".ply"))
    picture = target.with_name(f"{target.name}.png") if plot else None
    check_outputs([target, picture], overwrite)
    # Both refuse a format that cannot be written.
    io.mesh_writer(target) if mesh else io.prepare(target, Cloud(image.points))
    marked = None if mask is None else read_mask(mask)
    if plot:
        require_figures()
    depth, camera = image.points[:, 2].reshape(image.grid), image.layout.camera
    with together([target, picture], Path(path)):
        shape = complete(
            depth,
            camera,
            category,
            mask=marked,
            pick=pick,
            seed=seed,
            model=model,
            sampling=sampling,
            progress=progress,
        )
        observed = (np.arange(len(shape.points)) < shape.observed).astype(np.uint8)
        written = (
            io.write_mesh(target, to_mesh(shape))
            if mesh
            else io.write(target, Cloud(shape.points, {"observed": observed}))
        )
        if picture:
            plot_shape(shape, picture)
    return written, shape
