import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from scoredenoise import denoise
from scoredenoise.errors import InputError
from scoredenoise.model.config import Architecture
from scoredenoise.model.files import build_judge, build_network, load_judge, load_network, save_network
from scoredenoise.model.judge import JudgeShape
from scoredenoise.weights import save_weights

SMALL = Architecture(width=16, depths=(1, 0))


def test_a_network_comes_back_at_half_precision(tmp_path):
    network, state = build_network(SMALL, seed=3), torch.get_rng_state()
    save_network(tmp_path / "a.safetensors", network)
    loaded = load_network(tmp_path / "a.safetensors")
    assert loaded.config == SMALL
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=1e-4, rtol=1e-3)
    assert torch.equal(state, torch.get_rng_state())


def test_a_file_of_release_0_1_keeps_the_levels_that_it_was_trained_on(tmp_path):
    config = {"width": 16, "neighbours": 20, "depths": [1, 0], "coarse_blocks": 2, "anchors": 4, "ascent_steps": 2}
    save_weights(tmp_path / "a", "denoiser", config, build_network(SMALL).state_dict())
    assert load_network(tmp_path / "a").config.thinning == (6, 6)


def test_a_judge_comes_back_with_its_network(tmp_path):
    judge = build_judge(JudgeShape(16), seed=3)
    save_network(tmp_path / "a", build_network(SMALL), judge)
    assert load_network(tmp_path / "a").config == SMALL
    torch.testing.assert_close(load_judge(tmp_path / "a").state_dict(), judge.state_dict(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_file_of_an_earlier_format_denoises_with_the_shipped_judge(tmp_path, version):
    network = load_network("default")
    metadata = {"kind": "denoiser", "format_version": version, "config": json.dumps(asdict(network.config))}
    save_file({name: tensor.half() for name, tensor in network.state_dict().items()}, tmp_path / "a", metadata)
    noisy = np.random.default_rng(0).normal(np.mgrid[:40, :40, :1].reshape(3, -1).T, 0.3)
    np.testing.assert_array_equal(denoise(noisy, tmp_path / "a"), denoise(noisy))
    assert denoise(noisy, tmp_path / "a")[:, 2].std() < 0.1


class Payload:
    def __reduce__(self):
        return pytest.fail, ("loading ran code",)


def not_finite(path):
    network = build_network(SMALL)
    network.start.data[0] = torch.nan
    save_network(path, network)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "neither a weights file nor a shipped model .*default, fast"),
        (lambda path: torch.save(Payload(), path), "not a scoredenoise weights file"),
        (lambda path: save_weights(path, "checkpoint", {}, {}), "holds checkpoint weights"),
        (lambda path: save_file({}, path, {"kind": "denoiser", "format_version": "4"}), "version 4 needs a newer"),
        (lambda path: save_weights(path, "denoiser", {}, {"start": torch.zeros(3)}), "do not fit"),
        (lambda path: save_weights(path, "denoiser", {"width": 1 << 20}, {}), "do not fit"),
        (lambda path: save_weights(path, "denoiser", {"thinning": [0, 6]}, {}), "not a valid architecture"),
        (lambda path: save_weights(path, "denoiser", {"step_size": float("nan")}, {}), "not a valid architecture"),
        (not_finite, "not finite"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, message):
    write(tmp_path / "model")
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "model")
