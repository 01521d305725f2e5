import pytest
import torch
from torch.nn import functional as F

from scoredenoise.errors import InputError
from scoredenoise.mvdd.blocks import fold, group_norm, unfold
from scoredenoise.mvdd.conditioning import Condition
from scoredenoise.mvdd.config import Config
from scoredenoise.mvdd.epipolar import EpipolarAttention, sample_segments
from scoredenoise.mvdd.rigs import THRESHOLD, cube_rig, fixed_rig
from scoredenoise.mvdd.storage import load_network
from scoredenoise.mvdd.views import Views, back_project, heights
from scoredenoise.weights import load_weights, save_weights

CPU = torch.device("cpu")


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def condition(rigs, attention=(1.0, 1.0), category=0):
    return Condition(Views.of(rigs, CPU), torch.full((len(rigs),), category), torch.tensor([attention] * len(rigs)))


def test_group_norm_matches_torch_forward_and_backward():
    x, (scale, shift) = (3 * noise(2, 4, 5, 16) + 1).requires_grad_(), noise(2, 16)
    ours = group_norm(x, 4, scale, shift)
    theirs = F.group_norm(x.permute(0, 3, 1, 2), 4, scale, shift).permute(0, 2, 3, 1)
    assert torch.allclose(ours, theirs, atol=1e-5)
    assert torch.allclose(*(torch.autograd.grad(y.sin().sum(), x)[0] for y in (ours, theirs)), atol=1e-5)


def test_fold_gathers_square_patches_and_unfold_undoes_it():
    x = noise(2, 4, 6, 3)
    assert torch.equal(fold(x, 2)[1, 1, 2], x[1, 2:4, 4:6].flatten())
    assert torch.equal(unfold(fold(x, 2), 2), x)


def test_segments_reach_the_same_surface_and_hidden_samples_are_masked(ball):
    rigs = [fixed_rig(), cube_rig(2)]
    maps, views = torch.stack([torch.tensor(ball(rig, 32)) for rig in rigs]), Views.of(rigs, CPU)
    foreground = maps > THRESHOLD
    surface = torch.stack([foreground.float(), heights(maps)], dim=-1)
    index, visible, _ = sample_segments(surface, views, Config(samples=3, segment=0.02, visibility=0.1))
    points, own = back_project(maps, views), foreground.flatten(2)
    gap = (points.view(-1, 3)[index] - points[..., None, :]).norm(dim=-1)
    assert gap[own][visible[own]].max() < 0.16
    assert gap[own][~visible[own]].median() > 0.3
    assert 0.4 < visible[own].float().mean() < 0.8
    assert (index[0] < 8 * 32**2).all() and (index[1] >= 8 * 32**2).all()


def test_a_cell_with_every_sample_masked_is_left_alone():
    layer, x = EpipolarAttention(8, Config()), noise(8, 4, 4, 8).requires_grad_()
    torch.nn.init.ones_(layer.out.weight)  # the surface layer starts at zero, so every view is empty
    y, _ = layer(x, Views.of([fixed_rig()], CPU), torch.ones(8))
    assert torch.equal(y, x)
    assert torch.autograd.grad(y.sum(), x)[0].isfinite().all()


@pytest.mark.parametrize(("attention", "linked"), [((0.0, 0.0), False), ((1.0, 0.0), True), ((0.0, 1.0), True)])
def test_views_meet_only_through_attention_and_shapes_never_do(network, attention, linked):
    x, sigma, told = noise(2, 8, 16, 16), torch.ones(2, 8), condition([fixed_rig()] * 2, attention)
    changed = x.clone()
    changed[0, 1] *= -1
    moved = (network(changed, sigma, told)[0] - network(x, sigma, told)[0]).abs().amax((2, 3)) > 1e-6
    assert moved[0, 5] == linked
    assert not moved[1].any()


def test_time_camera_and_class_each_matter(network):
    x, sigma = noise(1, 8, 16, 16), torch.ones(1, 8)
    plain = network(x, sigma, condition([fixed_rig()]))[0]
    for other in [condition([cube_rig()]), condition([fixed_rig()], category=1)]:
        assert (network(x, sigma, other)[0] - plain).abs().max() > 1e-4
    embeddings = [network.embedding(level * sigma, condition([fixed_rig()])) for level in (1, 2)]
    assert not torch.allclose(*embeddings)


def test_weights_round_trip_and_a_wrong_config_is_refused(network, random_weights, tmp_path):
    loaded = load_network(random_weights, CPU)
    assert loaded.config == network.config
    assert all(torch.equal(a, b.half().float()) for a, b in zip(loaded.parameters(), network.parameters(), strict=True))
    config, tensors = load_weights(random_weights, "mvdd")
    save_weights(tmp_path / "bad", "mvdd", config | {"embedding": 64}, tensors)
    with pytest.raises(InputError, match="do not fit"):
        load_network(tmp_path / "bad", CPU)


@pytest.mark.parametrize(
    "absurd",
    [
        {"size": 10**6},
        {"size": 18},
        {"size": 16.0},
        {"patch": 0},
        {"groups": 7},
        {"head_channels": 0},
        {"middle_blocks": 10**9},
        {"blocks": [[10**9, 1]]},
        {"blocks": []},
        {"samples": 10**9},
        {"neighbours": -1},
        {"segment": float("nan")},
        {"visibility": "far"},
        {"categories": [1, 2]},
    ],
    ids=str,
)
def test_an_absurd_config_is_refused_at_once(random_weights, tmp_path, absurd):
    config, tensors = load_weights(random_weights, "mvdd")
    save_weights(tmp_path / "bad", "mvdd", config | absurd, tensors)
    with pytest.raises(InputError, match="do not fit"):
        load_network(tmp_path / "bad", CPU)
