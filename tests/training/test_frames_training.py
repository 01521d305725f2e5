import pytest
import torch

from scoredenoise.model.files import load_frame_judge, load_judge
from scoredenoise.training import frames
from scoredenoise.training.denoiser import WEIGHTS, train
from scoredenoise.training.options import Training

pytest.importorskip("embreex")


def test_a_judge_of_frames_learns_and_is_saved_beside_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "CROPS", 6)

    def trained(init, steps):
        options = Training(init=init, judge="frames", steps=steps, scenes=8, batch=2, cache=tmp_path / "cache")
        return train(tmp_path / f"{init}-{steps}", options, "cpu")["validation_loss"]

    first, later = trained("default", 1), trained("default", 60)
    assert later < first - 0.1
    assert trained("fast", 1) < later, "it goes on from the shipped one"
    model = tmp_path / "default-60" / WEIGHTS
    assert load_frame_judge(model) is not None and load_frame_judge("default") is None
    torch.testing.assert_close(load_judge(model).state_dict(), load_judge("default").state_dict(), atol=0, rtol=0)
