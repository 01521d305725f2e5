import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import scoredenoise
from scoredenoise.cli.main import main
from scoredenoise.model.files import load_network, save_network
from scoredenoise.training import corpus, folders, patches, scenes
from scoredenoise.training.batches import Batches
from scoredenoise.weights import load_weights, save_weights

SMALL = "--scenes", 16, "--patch-points", 256, "--batch", 2, "--device", "cpu", "--no-scans"


def train(folder, *options):
    return CliRunner().invoke(main, [str(part) for part in ("train", "-o", folder, *SMALL, *options)])


def sphere(seed, deviation=0.0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(2000, 3))
    return rng.normal(points / np.linalg.norm(points, axis=1, keepdims=True), deviation)


def gain(folder):
    """A noisy sphere's error after the trained model, as a share of that before."""
    noisy = sphere(99, 0.06)
    denoised = scoredenoise.denoise(noisy, folder / "model.safetensors")
    return np.std(np.linalg.norm(denoised, axis=1)) / np.std(np.linalg.norm(noisy, axis=1))


def save(folder, name, points):
    folder.mkdir(parents=True, exist_ok=True)
    scoredenoise.write(folder / name, points)


@pytest.mark.parametrize("kind", ["clean", "pairs", "unsupervised"])
def test_a_short_run_on_a_users_clouds_learns_to_denoise(tmp_path, kind):
    data = tmp_path / "data"
    save(data / "clean" if kind == "pairs" else data, "a.ply", sphere(0, 0.06 * (kind == "unsupervised")))
    if kind == "pairs":
        save(data / "noisy", "a.xyz", sphere(0, 0.06))
    result = train(
        tmp_path, "--preset", "fast", "--steps", 120, "--data", data, *["--unsupervised"] * (kind == "unsupervised")
    )
    assert result.exit_code == 0, result.output
    assert gain(tmp_path) < 0.8


def test_an_unsupervised_fine_tune_keeps_what_the_model_knew(tmp_path):
    save(tmp_path / "data", "a.npy", sphere(0, 0.06))
    assert (
        train(tmp_path, "--init", "fast", "--unsupervised", "--data", tmp_path / "data", "--steps", 10).exit_code == 0
    )
    assert gain(tmp_path) < 0.3
    assert changed_rounds(tmp_path) == {"2"}


def test_a_fine_tune_goes_on_after_the_model_that_it_started_from_is_updated(tmp_path):
    save(tmp_path / "data", "a.npy", sphere(0, 0.06))
    network, start = load_network("fast"), tmp_path / "start.safetensors"
    for steps, thinning in (1, (6, 6)), (2, (7, 14)):
        network.config = replace(network.config, thinning=thinning)
        save_network(start, network)
        result = train(tmp_path, "--init", start, "--unsupervised", "--data", tmp_path / "data", "--steps", steps)
        assert result.output.startswith(f"{steps} steps")
    save(tmp_path / "data", "b.npy", sphere(1, 0.06))
    assert (
        "another set of clouds"
        in train(tmp_path, "--init", start, "--unsupervised", "--data", tmp_path / "data").output
    )


def changed_rounds(folder):
    tuned, start = (load_network(model).encoders.state_dict() for model in (folder / "model.safetensors", "fast"))
    return {name.split(".")[0] for name in start if not torch.equal(tuned[name], start[name])}


@pytest.mark.parametrize(("flags", "rounds"), [([], {"0", "1", "2"}), (["--last-round"], {"2"})])
def test_a_fine_tune_changes_the_rounds_asked_for(tmp_path, flags, rounds):
    save(tmp_path / "data", "a.npy", sphere(0))
    assert train(tmp_path, "--init", "fast", "--data", tmp_path / "data", "--steps", 5, *flags).exit_code == 0
    assert changed_rounds(tmp_path) == rounds


def test_the_last_round_alone_needs_a_model(tmp_path):
    assert "--init" in train(tmp_path, "--last-round").output


def test_a_scene_from_a_large_pair_is_a_compact_part_that_stays_paired(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "SCENE_POINTS", 500)
    twice = np.tile(sphere(0), (2, 1))
    save(tmp_path / "clean", "a.npy", twice)
    save(tmp_path / "noisy", "a.npy", 1.01 * twice)
    scene = folders.SceneReader(folders.list_examples(tmp_path)[0], False).scene(64, np.random.default_rng(0))
    assert len(np.unique(scene.clean, axis=0)) == 500
    np.testing.assert_allclose(scene.noisy, 1.01 * scene.clean)
    assert np.linalg.norm(scene.clean.mean(0)) == pytest.approx(0.75, abs=0.03)  # the centroid of a quarter of a sphere


def test_each_file_is_read_once_and_a_larger_corpus_extends_a_smaller_one(tmp_path, monkeypatch):
    for seed in range(5):
        save(tmp_path / "data", f"{seed}.npy", sphere(seed)[:400])
    examples, reads, read = tuple(folders.list_examples(tmp_path / "data")), [], folders.io.read
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.setattr(folders.io, "read", lambda path: reads.append(path) or read(path))

    def made(count, cache):
        return corpus.load_patches(corpus.Corpus(count, 64, examples=examples), tmp_path / cache, torch.device("cpu"))

    larger = made(48, "whole")
    assert sorted(reads) == [path for path, _ in examples]
    assert torch.equal(made(16, "grown"), larger[: len(larger) // 3])
    assert torch.equal(made(48, "grown"), larger)


def test_meshes_and_ablations(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.off").write_text("OFF\n4 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n3 0 1 3\n")
    for part, setting in ("ascent", "ascent_steps"), ("ensemble", "anchors"):
        options = "--data", tmp_path / "data", "--cache", tmp_path / "cache", "--ablation", part, "--steps", 1
        assert train(tmp_path / part, "--preset", "fast", *options).exit_code == 0
        assert getattr(load_network(tmp_path / part / "model.safetensors").config, setting) == 1
    assert "another architecture" in train(tmp_path / "ascent", "--preset", "fast", *options).output


def test_procedural_training_needs_no_files_and_goes_on(tmp_path):
    assert train(tmp_path, "--preset", "fast", "--steps", 2).output.startswith("2 steps")
    assert train(tmp_path, "--preset", "fast", "--steps", 3).output.startswith("3 steps")
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 2


def test_without_the_scanner_no_data_are_dropped_in_silence(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "embreex", None)
    result = CliRunner().invoke(main, ["train", "-o", str(tmp_path), "--steps", "1"])
    assert result.exit_code == 1 and "--no-scans" in result.output and "[scanner]" in result.output


@pytest.mark.parametrize(("rate", "message"), [("nan", "rate"), ("1e9", "diverged")])
def test_a_run_that_diverges_keeps_the_last_good_files(tmp_path, rate, message):
    assert train(tmp_path, "--preset", "fast", "--steps", 2).exit_code == 0
    good = {path: path.read_bytes() for path in tmp_path.glob("*.safetensors")}
    result = train(tmp_path, "--preset", "fast", "--steps", 6, "--rate", rate)
    assert result.exit_code != 0 and message in result.output
    assert len(good) == 2 and good == {path: path.read_bytes() for path in good}


def test_a_checkpoint_of_the_wrong_shape_is_one_line(tmp_path):
    train(tmp_path, "--preset", "fast", "--steps", 1)
    config, tensors = load_weights(path := tmp_path / "checkpoint.safetensors", "checkpoint")
    save_weights(path, "checkpoint", config, {name: torch.zeros(3) for name in tensors})
    assert "does not fit this run" in train(tmp_path, "--preset", "fast", "--steps", 2).output


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no meshes or point clouds"),
        ({"a.xyz": 100}, "100 distinct points"),
        ({"clean/a.xyz": 300, "noisy/b.xyz": 300}, "only one of"),
        ({"clean/a.xyz": 300, "noisy/a.xyz": 301}, "row by row"),
    ],
)
def test_bad_data_is_named(tmp_path, files, message):
    (tmp_path / "data").mkdir()
    for name, count in files.items():
        path = tmp_path / "data" / name
        save(path.parent, path.name, sphere(0)[:count])
    result = train(tmp_path, "--data", tmp_path / "data", "--steps", 1)
    assert result.exit_code == 1
    assert message in result.output


@pytest.mark.parametrize("kind", list(scenes.KINDS))
def test_every_kind_of_scene_gives_patches_in_spacings(kind):
    if scenes.KINDS[kind][2]:
        pytest.importorskip("embreex")
    rng = np.random.default_rng(1)
    cut = patches.cut_patches(scenes.KINDS[kind][0](512, rng), 512, rng)
    assert len(cut) >= 3
    assert np.isfinite(cut).all()
    np.testing.assert_allclose(np.median(cut[..., patches.SPACING], axis=1), 1, atol=0.1)
    batch = Batches(torch.from_numpy(cut), 3, 2).draw(torch.Generator().manual_seed(0))
    assert sorted(batch.order.tolist()) == list(range(3 * 512))
    assert not (batch.stray * batch.truth.real).any()
