"""The training loop: schedule, checkpoints, validation and log."""

import json
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError, ScoreDenoiseError
from ..progress import Progress, silent
from ..weights import load_weights, save_weights
from .stepper import Stepper

CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. A run ends at `steps` or `minutes`, whichever is set and comes first."""

    steps: int | None = None
    minutes: float | None = None
    rate: float = 0.008
    weight_decay: float = 0.01
    ema: float = 0.0
    """Decay of the moving average of weights that is validated and exported; 0 for the weights themselves."""
    save_seconds: float = 60.0

    def __post_init__(self) -> None:
        if not (self.steps or self.minutes):
            raise InputError("training needs a length, in steps or minutes")
        if not (0 < self.rate < math.inf and 0 <= (self.minutes or 0) < math.inf):
            raise InputError(f"the rate and the minutes are finite and above 0, not {self.rate} and {self.minutes}")

    def fraction(self, step: int, seconds: float) -> float:
        """How much of the run is done."""
        return max(step / self.steps if self.steps else 0, seconds / (60 * self.minutes) if self.minutes else 0)

    def rate_at(self, fraction: float) -> float:
        """A short warm-up, then a linear decay over the last 70%."""
        return self.rate * min(0.05 + fraction / 0.01, 1, (1 - fraction) / 0.7)


@dataclass
class Clock:
    """How far a run has come. Compiling and validating are not counted."""

    step: int = 0
    seconds: float = 0.0


def fit(
    model: nn.Module,
    loss: Callable[[], Tensor],
    folder: Path,
    schedule: Schedule,
    *,
    generator: torch.Generator,
    export: Callable[[], None],
    validate: Callable[[], Mapping[str, float]] = dict,
    progress: Progress = silent,
    recipe: Mapping[str, Any] | None = None,
    unchecked: Collection[str] = (),
    replay: bool = True,
) -> dict[str, float]:
    """Minimise `loss()`, resuming from `folder` if it has a checkpoint of the same `recipe`. Returns the last log row.

    The `unchecked` keys of the recipe may differ.

    `loss` draws its batch with `generator`. On CUDA, with `replay`, it is recorded once and replayed. `export` and
    `validate` see the averaged weights. A run that diverges stops, and leaves the files of its last good minute.
    """
    folder.mkdir(parents=True, exist_ok=True)
    stepper = Stepper(model, loss, generator, schedule.weight_decay, schedule.ema, replay)
    identity = json.loads(json.dumps({**(recipe or {}), "ema": schedule.ema}))
    clock = _resume(folder / CHECKPOINT, stepper, identity, unchecked)
    with _tensor_cores(generator.device) if generator.device.type == "cuda" else nullcontext():
        while True:
            row = _train_until_save(stepper, schedule, clock, progress)
            stepper.swap_average()
            sound = all(weight.half().isfinite().all() for weight in model.parameters())
            if not (sound and all(map(math.isfinite, (row := {**row, **validate()}).values()))):
                raise ScoreDenoiseError(f"training diverged by step {clock.step:,}, and was not saved: lower --rate")
            export()
            stepper.swap_average()
            state = stepper.state() | {f"random.{generator.device.type}": generator.get_state()}
            save_weights(folder / CHECKPOINT, "checkpoint", {"recipe": identity, "clock": asdict(clock)}, state)
            with (folder / "log.jsonl").open("a") as log:
                log.write(json.dumps(row) + "\n")
            if schedule.fraction(clock.step, clock.seconds) >= 1:
                return row


def _train_until_save(stepper: Stepper, schedule: Schedule, clock: Clock, progress: Progress) -> dict[str, float]:
    first_step, deadline = clock.step, clock.seconds + schedule.save_seconds
    stepper.loss_sum.zero_()
    while (fraction := schedule.fraction(clock.step, clock.seconds)) < 1:
        start, compiling = time.perf_counter(), stepper.must_capture
        stepper(schedule.rate_at(fraction))
        clock.step += 1
        if clock.step % 8 == 0:  # waits for the device, which would otherwise run far behind the clock
            stepper.loss_sum.item()
        clock.seconds += 0 if compiling else time.perf_counter() - start
        progress("training", min(1, schedule.fraction(clock.step, clock.seconds)), 1)
        if clock.seconds >= deadline:
            break
    steps = clock.step - first_step
    return asdict(clock) | ({"loss": stepper.loss_sum.item() / steps} if steps else {})


def _resume(path: Path, stepper: Stepper, recipe: dict[str, Any], unchecked: Collection[str]) -> Clock:
    if not path.exists():
        return Clock()
    config, tensors = load_weights(path, "checkpoint")
    try:
        changed = [key for key, value in config["recipe"].items() if key not in unchecked and value != recipe.get(key)]
        if not changed:
            for name, tensor in stepper.state().items():
                tensor.copy_(tensors[name].view(tensor.shape))
            if (random := tensors.get(f"random.{stepper.generator.device.type}")) is not None:
                stepper.generator.set_state(random)
            return Clock(**config["clock"])
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path}: does not fit this run ({error!r}): train into a new folder") from error
    raise InputError(f"{path.parent} holds a run with another {', '.join(changed)}: train into a new folder")


@contextmanager
def _tensor_cores(device: torch.device) -> Iterator[None]:
    """Allow TF32 products on `device` for the length of the block."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        with torch.cuda.device(device):
            yield
    finally:
        torch.set_float32_matmul_precision(before)
