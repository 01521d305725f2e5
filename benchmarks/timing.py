"""The clocks that the speed benchmarks share."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np


class Run(NamedTuple):
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_gb: float


def run_command(*arguments, cap_gb=None, until=None):
    """One cold `scoredenoise` command, in an address space of `cap_gb`, stopped once it prints the bytes `until`."""

    def cap():
        if cap_gb:
            resource.setrlimit(resource.RLIMIT_AS, (int(cap_gb * 1e9),) * 2)

    command, output = [sys.executable, "-m", "scoredenoise", *map(str, arguments)], b""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        stderr = subprocess.STDOUT if until else errors
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, preexec_fn=cap) as process:
            for line in process.stdout:
                output += line
                if until and until in line:
                    process.kill()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status and not (until and until in output):
            errors.seek(0)
            raise SystemExit(f"{command[2:]} failed:\n{(output + errors.read()).decode(errors='replace')}")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Run(output, seconds, usage.ru_utime + usage.ru_stime, peak)


def median_seconds(functions, repeats):
    """Each function's time, after a call that compiles, or of that one call if there are no `repeats`.

    The functions take turns, so that a busy moment hits them alike.
    """
    times = {name: [] for name in functions}
    for _ in range(repeats + 1):
        for name, function in functions.items():
            start = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - start)
    return {name: np.median(taken[1:] or taken) for name, taken in times.items()}
