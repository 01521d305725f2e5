"""Which twin of an operation can take a tensor."""

import warnings
from importlib.util import find_spec

import torch
from torch import Tensor

# Not `functools.cache`, which `torch.compile` looks through.
_TRITON_WORKS: dict[int, bool] = {}


def on_triton(tensor: Tensor) -> bool:
    return tensor.is_cuda and has_triton(tensor.device)


def on_numba(tensor: Tensor) -> bool:
    return tensor.is_cpu


def triton_inference(tensor: Tensor) -> bool:
    """Whether a Triton twin that has no backward pass will do."""
    return on_triton(tensor) and not torch.is_grad_enabled()


def numba_inference(tensor: Tensor) -> bool:
    """Whether a CPU twin that has no backward pass will do."""
    return on_numba(tensor) and not torch.is_grad_enabled()


def has_triton(device: torch.device) -> bool:
    """Whether Triton's kernels run on this CUDA device. If it is installed and they do not, the first call warns."""
    if device.index not in _TRITON_WORKS:
        _TRITON_WORKS[device.index] = find_spec("triton") is not None and _passes_trial(device)
    return _TRITON_WORKS[device.index]


def _passes_trial(device: torch.device) -> bool:
    try:
        _try_search(device)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton raises many kinds, from its own compiler, the C compiler and the driver.
        cause = (str(error).strip() or repr(error)).splitlines()[0][:120]
        warnings.warn(f"Triton does not work on {device} ({cause}); running without it, which is slower", stacklevel=1)
        return False
    return True


def _try_search(device: torch.device) -> None:
    if torch.cuda.get_device_capability(device) < (7, 0):
        raise RuntimeError("it needs a card of compute capability 7.0 or later")
    from .cuda.search import search

    points = torch.arange(48, device=device).view(16, 3)  # Every run searches for 16, so nothing extra is compiled.
    if search(points, points[:1], 16)[0].tolist() != [list(range(16))]:
        raise RuntimeError("its search finds the wrong points")
