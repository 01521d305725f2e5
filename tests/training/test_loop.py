import json

import pytest
import torch

from scoredenoise.errors import InputError
from scoredenoise.training.loop import Schedule, fit
from scoredenoise.training.optimizer import Optimizer, orthogonalise


def run(folder, stop_at=2, recipe=None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(20, 32), torch.nn.Linear(32, 1))
    generator, exported = torch.Generator().manual_seed(0), []

    def loss():
        x = torch.randn(64, 20, generator=generator)
        return (model(x)[:, 0] - x[:, 0]).square().mean()

    def progress(stage, done, total):
        if done >= stop_at:
            raise KeyboardInterrupt

    def export():
        exported.append(model[0].weight.detach().clone())

    schedule = Schedule(steps=60, rate=0.03, ema=0.5, save_seconds=0)
    return fit(
        model, loss, folder, schedule, generator=generator, export=export, progress=progress, recipe=recipe
    ), exported[-1]


def test_an_interrupted_run_ends_where_a_whole_one_does(tmp_path):
    row, whole = run(tmp_path / "whole")
    assert row["loss"] < 0.01
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", stop_at=0.4)
    assert torch.equal(run(tmp_path / "cut")[1], whole)
    steps = [json.loads(line)["step"] for line in (tmp_path / "cut" / "log.jsonl").read_text().splitlines()]
    assert steps == list(range(1, 61))


def test_another_recipe_is_refused(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop_at=0.05, recipe={"width": 1})
    with pytest.raises(InputError, match="another width"):
        run(tmp_path, recipe={"width": 2})


@pytest.mark.parametrize("shape", [(3, 16, 40), (2, 64, 32)])
def test_orthogonalise_keeps_the_singular_vectors_and_levels_the_values(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    core = u.mT @ orthogonalise(matrices) @ vh.mT
    assert (core - torch.eye(min(shape[1:]))).abs().max() < 0.35


def test_a_gradient_that_is_not_finite_harms_no_weight():
    model = torch.nn.Linear(16, 16)
    optimizer, before = Optimizer(model, weight_decay=0), model.weight.detach().clone()
    optimizer.rate.fill_(0.1)
    optimizer.step((torch.full((16, 16), torch.inf), torch.ones(16)))
    assert torch.equal(model.weight, before)
