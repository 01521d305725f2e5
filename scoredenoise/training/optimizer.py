"""Muon for matrices and AdamW for the rest, with all state on the device so that a CUDA graph can replay a step."""

from collections import defaultdict

import torch
from torch import Tensor, nn

MOMENTUM = 0.95


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of (B, R, C) matrices close to 1, by Muon's quintic Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x  # bfloat16 is slow on many CPUs
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrices.dtype)


class Optimizer:
    """Updates a model from its gradients, clipped to norm 1. AdamW runs at half of Muon's rate."""

    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.weight_decay = weight_decay
        tables = {id(m.weight) for m in model.modules() if isinstance(m, nn.Embedding)}
        by_shape, self.others = defaultdict(list), []
        for p in self.parameters:
            if p.ndim >= 2 and min(len(p), p[0].numel()) >= 16 and id(p) not in tables:
                by_shape[len(p), p[0].numel()].append(p)
            else:
                self.others.append(p)
        device = self.parameters[0].device
        self.groups = list(by_shape.values())
        self.momenta = [torch.zeros(len(group), *shape, device=device) for shape, group in by_shape.items()]
        self.sizes = [p.numel() for p in self.others]
        self.moments = torch.zeros(2, sum(self.sizes), device=device)
        self.count = torch.zeros((), device=device)
        self.rate = torch.zeros((), device=device)

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold."""
        return {"moments": self.moments, "count": self.count} | {f"muon{i}": m for i, m in enumerate(self.momenta)}

    @torch.no_grad()
    def step(self, gradients: tuple[Tensor, ...]) -> None:
        """Apply one gradient a parameter. A batch whose gradient is not finite counts as zero."""
        of = {id(p): g.flatten() for p, g in zip(self.parameters, gradients, strict=True)}
        groups = [*self.groups, self.others]
        flat = torch.cat([of[id(p)] for group in groups for p in group])
        flat = (flat / flat.norm().clamp_min(1)).nan_to_num(0, 0, 0)
        *stacks, rest = flat.split([sum(p.numel() for p in group) for group in groups])
        for group, momentum, stack in zip(self.groups, self.momenta, stacks, strict=True):
            self._muon(group, momentum, stack.view_as(momentum))
        if self.others:
            self._adam(rest)

    def _muon(self, group: list[nn.Parameter], momentum: Tensor, gradient: Tensor) -> None:
        momentum.lerp_(gradient, 1 - MOMENTUM)
        _, rows, columns = momentum.shape
        update = orthogonalise(gradient.lerp(momentum, MOMENTUM)) * (self.rate * max(1, rows / columns) ** 0.5)
        torch._foreach_mul_(list(group), 1 - self.rate * self.weight_decay)
        torch._foreach_sub_(list(group), [u.view(p.shape) for p, u in zip(group, update.contiguous(), strict=True)])

    def _adam(self, gradient: Tensor) -> None:
        self.count += 1
        mean = self.moments[0].lerp_(gradient, 0.1) / (1 - 0.9**self.count)
        square = self.moments[1].lerp_(gradient.square(), 0.01) / (1 - 0.99**self.count)
        updates = (mean / (square.sqrt() + 1e-10) * (self.rate / 2)).split(self.sizes)
        torch._foreach_sub_(list(self.others), [u.view(p.shape) for p, u in zip(self.others, updates, strict=True)])
