"""Compile every Triton kernel for three cards, through the calls that launch it, and check the search kernel's code."""

import pkgutil
import re
import subprocess
import tempfile
import warnings
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from scoredenoise.ops import cuda
from scoredenoise.ops.cuda import edge_conv, graph, planes, score, search, strips
from scoredenoise.ops.structures import Field, Neighbours

CARDS = {"T4": 75, "RTX 30": 86, "H100": 90}
# With its tiles laid across the lanes, the search kernel takes about 250 registers and 900 shuffles.
MOST_REGISTERS, MOST_SHUFFLES = 160, 40


def launch_all():
    """Each size of the search's tiles, and widths with and without padding."""
    points, ones, rows = torch.ones(64, 3).double(), torch.ones, torch.zeros(64, 20).int()
    for k in 6, 16, 20:
        search.search(points, points, k)
    graph.connect(points, points, Neighbours(rows, ones(64, 20)), ones(64), 1)
    score.ensemble(Field(points, ones(64, 32), ones(3, 32), ones(4, 32)), points, rows[:, :4], ones(64, 4), ones(64))
    strips.strip_sums(ones(64, 5, 2), ones(64, 5), rows[:, :5], ones(64, 5), 8)
    planes.fit(points, rows, ones(64, 20))
    planes.follow(ones(64, 2, 9), points, points, rows, ones(64, 20))
    planes.mix(ones(64, 3), rows, ones(64, 20))
    for width, k in (64, 18), (48, 14):
        inputs = ones(64, width), ones(64, width), ones(8, width), rows[:, :k], ones(64, k, 4), ones(64, k)
        edge_conv.forward(*inputs)
        edge_conv.backward(*inputs, ones(64, width))


def compiled_for(capability):
    """The kernels of `launch_all`, from a driver that names the card and runs nothing."""
    kernels, run = [], JITFunction.run
    card = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    driver.set_active(card)
    JITFunction.run = lambda *args, warmup, **options: kernels.append(run(*args, warmup=True, **options))
    try:
        launch_all()
    finally:
        JITFunction.run = run
    return kernels


def resources(kernel):
    """A thread's registers, and the bytes that it spills."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(kernel.asm["cubin"])
        tool = Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"
        usage = subprocess.check_output([tool, "-res-usage", file.name], text=True, timeout=30)
    return map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())


def search_faults(kernel, registers, spilled):
    layouts = set(re.findall(r"threadsPerWarp = \[(\d+, \d+)\]", kernel.asm["ttgir"]))
    if layouts != {"1, 32"}:
        yield f"its lanes are laid out as {sorted(layouts)}, and not one to a query"
    if (shuffles := kernel.asm["ptx"].count("shfl.")) > MOST_SHUFFLES or kernel.metadata.shared:
        yield f"its lanes exchange data in {shuffles} shuffles and {kernel.metadata.shared} shared bytes"
    if registers > MOST_REGISTERS or spilled:
        yield f"it takes {registers} registers and spills {spilled} bytes"


def kernel_names():
    """Of the package's Triton functions that no other one calls."""
    modules = [import_module(found.name) for found in pkgutil.iter_modules(cuda.__path__, f"{cuda.__name__}.")]
    functions = {f.__name__: f.src for m in modules for f in vars(m).values() if isinstance(f, JITFunction)}
    return {name for name in functions if not any(re.search(rf"(?<!def )\b{name}\(", s) for s in functions.values())}


def faults_on(card):
    kernels, figures = compiled_for(CARDS[card]), []
    for kernel in kernels:
        registers, spilled = resources(kernel)
        figures.append(f"{kernel.name[1:]} {registers}" + f" ({spilled} bytes spilled)" * bool(spilled))
        if kernel.name == "_search":
            yield from (f"{card}: search: {fault}" for fault in search_faults(kernel, registers, spilled))
    print(f"Triton {triton.__version__}, {card}, registers: {', '.join(figures)}", flush=True)
    yield from (f"{card}: launch_all leaves out {name}" for name in kernel_names() - {k.name for k in kernels})


if __name__ == "__main__":
    warnings.simplefilter("error", UserWarning)  # which every user would see
    if faults := [fault for card in CARDS for fault in faults_on(card)]:
        raise SystemExit("\n".join(faults))
