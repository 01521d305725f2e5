import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from scoredenoise.cli.main import main
from scoredenoise.errors import InputError
from scoredenoise.mvdd import config, dataset, training
from scoredenoise.mvdd.model import Model
from scoredenoise.mvdd.objective import DiffusionLoss, Examples
from scoredenoise.mvdd.sources import Families, Folder
from scoredenoise.mvdd.training import WEIGHTS, Run, load_examples, new_network, train
from scoredenoise.shapes.families import random_member
from scoredenoise.training.stepper import Stepper

pytest.importorskip("embreex")


def write_obj(path, family):
    mesh = random_member(family, np.random.default_rng(0))
    path.parent.mkdir(parents=True)
    lines = [f"v {x} {y} {z}" for x, y, z in 50 * mesh.vertices + 7] + [f"f {a} {b} {c}" for a, b, c in mesh.faces + 1]
    path.write_text("\n".join(lines) + "\n")


def test_the_loss_falls(tmp_path):
    first = train(tmp_path / "first", Run(steps=1, preset="tiny", shapes=12, batch=1), "cpu")
    later = train(tmp_path / "later", Run(steps=40, preset="tiny", shapes=12, batch=1), "cpu")
    assert later["validation"] < 0.75 * first["validation"]


def test_a_stopped_run_resumes_exactly_without_rendering_again(tmp_path, monkeypatch):
    run, calls = Run(steps=4, preset="tiny", shapes=4, batch=1), []
    train(tmp_path / "whole", run, "cpu")

    def stop_at_the_third_step(stage, done, total):
        calls.append(stage)
        if calls.count("training") == 3:
            raise KeyboardInterrupt

    schedule = training.Schedule
    monkeypatch.setattr(training, "Schedule", lambda *a, **k: schedule(*a, **k, save_seconds=0))
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "parts", run, "cpu", stop_at_the_third_step)
    monkeypatch.setattr(dataset, "render_example", None)
    train(tmp_path / "parts", run, "cpu")
    log = (tmp_path / "parts" / "log.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in log] == [1, 2, 3, 4]
    whole, parts = (Model(tmp_path / name / WEIGHTS, "cpu").network.state_dict() for name in ("whole", "parts"))
    assert all(torch.equal(whole[name], parts[name]) for name in whole)
    with pytest.raises(InputError, match="new folder"):
        train(tmp_path / "parts", Run(steps=4, preset="tiny", shapes=5), "cpu")


def test_the_command_trains_on_a_shapenet_layout(tmp_path):
    write_obj(tmp_path / "meshes/03001627/a1/models/model_normalized.obj", "chair")
    write_obj(tmp_path / "meshes/02691156/b.OBJ", "airplane")
    (tmp_path / "meshes/02691156/._b.OBJ").write_bytes(b"\0\5\26\7")
    (tmp_path / "meshes/taxonomy.json").write_text("[]")
    options = f"--preset tiny --steps 1 --batch 1 --shapes 4 --meshes {tmp_path}/meshes -o {tmp_path}/run"
    result = CliRunner().invoke(main, ["train-mvdd", *options.split()])
    assert result.exit_code == 0, result.output
    assert Model(tmp_path / "run" / WEIGHTS, "cpu").categories == ("02691156", "03001627")
    records = np.load(next((tmp_path / "run").glob("maps-*.npy")))
    cover = (records["maps"][:, 0] > -1).mean((1, 2, 3))
    assert 0.03 < cover[records["category"] == 0].max() < cover[records["category"] == 1].min()


def test_bad_mesh_folders_are_named(tmp_path):
    with pytest.raises(InputError, match="one subfolder a class"):
        Folder.scan(tmp_path)
    (tmp_path / "class").mkdir()
    (tmp_path / "class/empty.obj").write_text("v 0 0 0\n")
    with pytest.raises(InputError, match=r"empty\.obj"):
        train(tmp_path / "run", Run(steps=1, preset="tiny", meshes=tmp_path), "cpu")
    assert not list((tmp_path / "run").iterdir())


def test_rendering_does_not_depend_on_the_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "CHUNK", 2)
    one, two = (dataset.rendered(tmp_path / f"{n}.npy", Families(), 5, 16, 0, workers=n) for n in (1, 2))
    assert one.tobytes() == two.tobytes()
    assert (one["maps"] > -1).any(axis=(3, 4)).all()


def test_a_step_never_waits_for_the_device():
    """Meta tensors hold no values, so whatever would break a CUDA graph raises."""
    meta = torch.device("meta")
    network = new_network(config.Config(categories=("a",)), 0).to(meta)
    examples = Examples(torch.empty(3, 2, 8, 64, 64).to(meta), torch.empty(3).to(meta), torch.zeros(3).long().to(meta))
    assert DiffusionLoss(network, examples, 2, None)().shape == ()


def test_the_paper_preset_is_table_1_and_takes_a_step(tmp_path):
    paper = config.PRESETS["paper"]
    sizes = paper.config
    assert (sizes.size, sizes.channels, sizes.groups, paper.rate) == (128, (64, 128, 256, 512), 8, 2e-4)
    assert (sizes.epipolar_heads, sizes.head_channels) == (4, 32)
    network, generator = (
        new_network(replace(sizes, categories=Families.categories), 0),
        torch.Generator().manual_seed(0),
    )
    examples = load_examples(dataset.rendered(tmp_path / "maps.npy", Families(), 1, 128, 0, 1), torch.device("cpu"))
    stepper = Stepper(network, DiffusionLoss(network, examples, 1, generator), generator, 0, 0)
    stepper(paper.rate)
    assert 0 < stepper.loss_sum < 10
    assert network.head.weight.any()
