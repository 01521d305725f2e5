"""Check and time our neighbour search beside torch-cluster, if installed: python benchmarks/search.py [DEVICE]"""

import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from clouds import noisy_torus
from timing import median_seconds

from scoredenoise.ops.neighbours import SEARCHES, spatial_order

K = 20


def compare(label, points):
    """Both searches get sorted points, which helps each of them."""
    ordered, found = points[spatial_order(points)], {}

    def search(name):
        found[name] = SEARCHES[name](ordered, ordered, K).distance
        found[name][0, 0].item()  # waits for the device

    names = list(SEARCHES) if find_spec("torch_cluster") else ["builtin"]
    steps = {"sorting": lambda: spatial_order(points)[0].item()} | {name: partial(search, name) for name in names}
    times = median_seconds(steps, 3 if len(points) < 1e6 else 1)
    for name in names[1:]:
        torch.testing.assert_close(found[name], found["builtin"], rtol=1e-5, atol=1e-30)
    print(f"{label}: " + ", ".join(f"{name} {1000 * seconds:,.1f} ms" for name, seconds in times.items()))


def compare_searches(device, counts=(100_000, 1_000_000)):
    rng = np.random.default_rng(0)
    for count in counts:
        uneven = rng.normal(size=(count, 3)) * 10 ** rng.uniform(-3, 3, (count, 1))
        for kind, cloud in ("on a surface", noisy_torus(count)), ("over six decades of scale", uneven):
            compare(f"{K} neighbours of {count:,} points {kind}", torch.from_numpy(cloud).to(device).double())


if __name__ == "__main__":
    compare_searches(sys.argv[1] if sys.argv[1:] else "cpu")
