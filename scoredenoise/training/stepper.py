"""One training step, replayed from a CUDA graph on a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..ops.backends import on_triton
from .optimizer import Optimizer

WARM_UP_STEPS = 3


class Stepper:
    """Takes optimiser steps on `loss()`, and keeps a moving average of the weights if `ema` is above 0.

    Only a loss of fixed shapes, which never waits for the device, can be `replay`ed. Without Triton none is, as the
    neighbour search then goes through the host.
    """

    def __init__(
        self,
        model: nn.Module,
        loss: Callable[[], Tensor],
        generator: torch.Generator,
        weight_decay: float,
        ema: float,
        replay: bool = True,
    ) -> None:
        self.model, self.loss, self.generator, self.ema = model, loss, generator, ema
        self.optimizer = Optimizer(model, weight_decay)
        self.average = [p.detach().clone() for p in self.optimizer.parameters] if ema else []
        self.loss_sum = torch.zeros_like(self.optimizer.rate)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.must_capture = replay and on_triton(self.loss_sum)

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold."""
        return (
            {f"model.{name}": t for name, t in self.model.state_dict().items()}
            | {f"optimizer.{name}": t for name, t in self.optimizer.state().items()}
            | {f"average.{i}": t for i, t in enumerate(self.average)}
        )

    def __call__(self, rate: float) -> None:
        if self.must_capture:
            self._capture()
            self.must_capture = False
        self.optimizer.rate.fill_(rate)
        if self.graph is None:
            self._step()
        else:
            self.graph.replay()

    @torch.no_grad()
    def swap_average(self) -> None:
        """Exchange the weights with their moving average, in place."""
        for parameter, average in zip(self.optimizer.parameters, self.average, strict=False):
            held = parameter.clone()
            parameter.copy_(average)
            average.copy_(held)

    def _step(self) -> None:
        loss = self.loss()
        parameters = self.optimizer.parameters
        self.optimizer.step(torch.autograd.grad(loss, parameters, materialize_grads=True))
        with torch.no_grad():
            self.loss_sum += loss.nan_to_num(0, 0, 0)
            if self.average:
                torch._foreach_lerp_(self.average, list(parameters), 1 - self.ema)

    def _capture(self) -> None:
        """Compile and tune every kernel in a few steps that change no weight, then record one step."""
        self.optimizer.rate.zero_()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_STEPS):
                self._step()
        torch.cuda.current_stream().wait_stream(stream)
        self.loss_sum.zero_()
        self.graph = torch.cuda.CUDAGraph()
        self.graph.register_generator_state(self.generator)
        with torch.cuda.graph(self.graph, stream=stream):
            self._step()
