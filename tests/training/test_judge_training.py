import numpy as np
import pytest
import torch
from click.testing import CliRunner

from scoredenoise.cli.main import main
from scoredenoise.model.files import load_judge, load_network
from scoredenoise.training import lessons
from scoredenoise.training.judge_losses import lesson_losses

pytest.importorskip("embreex")


@pytest.fixture
def small_lessons(monkeypatch):
    monkeypatch.setattr(lessons, "KINDS_OF_LESSON", {"town": (1, 1500), "walls": (1, 1500)})


def train(folder, *options):
    common = (
        "--init",
        "fast",
        "--scenes",
        16,
        "--batch",
        1,
        "--rate",
        0.002,
        "--device",
        "cpu",
        "--cache",
        folder.parent / "cache",
    )
    return CliRunner().invoke(main, [str(part) for part in ("train", "-o", folder, *common, *options)])


def validation_loss(result):
    assert result.exit_code == 0, result.output
    return float(result.stdout.split("validation loss ")[1].split()[0])


def test_a_new_judge_learns_and_is_saved_beside_the_same_network(tmp_path, small_lessons):
    first, later = (validation_loss(train(tmp_path / str(n), "--judge", "new", "--steps", n)) for n in (1, 150))
    assert later < 0.7 * first
    model = tmp_path / "150" / "model.safetensors"
    torch.testing.assert_close(load_network(model).state_dict(), load_network("fast").state_dict(), atol=0, rtol=0)
    assert not torch.equal(load_judge(model).regret.weight, load_judge("fast").regret.weight)
    assert validation_loss(train(tmp_path / "tuned", "--judge", "tune", "--steps", 1)) < later


def test_a_judge_needs_the_simulator(tmp_path):
    result = train(tmp_path / "run", "--judge", "new", "--no-scans")
    assert result.exit_code == 1 and "simulated scans" in result.output


@pytest.mark.parametrize("kind", lessons.KINDS_OF_LESSON)
def test_every_kind_of_lesson_has_a_finite_loss(kind):
    rng = np.random.default_rng(len(kind))
    with torch.no_grad():
        terms = lesson_losses(load_judge("fast"), lessons.make_lesson(load_network("fast"), rng, kind), rng, "cpu")
    assert all(term.isfinite() for term in terms.values())
