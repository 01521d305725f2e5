"""Calling a Triton kernel on tensors."""

from typing import Any

import torch
import triton


def launch(kernel: Any, count: int, block: int, *arguments: Any, **options: Any) -> None:
    """Run one program for each `block` of `count` rows, on the first argument's device. Outputs are contiguous."""
    dense = [value.contiguous() if torch.is_tensor(value) else value for value in arguments]
    with torch.cuda.device_of(dense[0]):
        # Triton 3.9 warns if fusion is left to its default, and later ones turn it off.
        kernel[(triton.cdiv(count, block),)](*dense, enable_fp_fusion=True, **options)
