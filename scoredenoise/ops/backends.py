"""Which twin of an operation can take a tensor."""

from importlib.util import find_spec

import torch
from torch import Tensor

_HAS_TRITON = find_spec("triton") is not None


def on_triton(tensor: Tensor) -> bool:
    return tensor.is_cuda and _HAS_TRITON


def on_numba(tensor: Tensor) -> bool:
    return tensor.is_cpu


def triton_inference(tensor: Tensor) -> bool:
    """Whether a Triton twin that has no backward pass will do."""
    return on_triton(tensor) and not torch.is_grad_enabled()


def numba_inference(tensor: Tensor) -> bool:
    """Whether a CPU twin that has no backward pass will do."""
    return on_numba(tensor) and not torch.is_grad_enabled()
