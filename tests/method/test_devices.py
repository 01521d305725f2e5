"""What CUDA needs, on stand-ins for a card. `benchmarks/cuda.py` checks a real one."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from scoredenoise import Denoiser, devices, mvdd
from scoredenoise.errors import InputError
from scoredenoise.ops import backends, edge_conv, graph, rowwise, score, strips
from scoredenoise.training.stepper import Stepper

CARD, MEMORY = torch.device("cuda", 0), 8 << 30


@pytest.fixture(scope="module")
def sphere():
    rng = np.random.default_rng(0)
    clean = rng.normal(size=(3000, 3))
    return rng.normal(clean / np.linalg.norm(clean, axis=1, keepdims=True), 0.03)


@pytest.fixture
def card(monkeypatch):
    """What torch says of an RTX 30, on which Triton has not been tried yet."""
    monkeypatch.setattr(backends, "_TRITON_WORKS", {})
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 6))
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(total_memory=MEMORY))


def test_a_card_that_torch_has_no_kernels_for_gives_way_to_the_cpu(sphere, monkeypatch):
    def ones(*shape, device=None, ones=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")
        return ones(*shape, device=device, **options)

    expected = Denoiser("fast", "cpu")(sphere)
    with monkeypatch.context() as old_card:
        old_card.setattr(torch, "ones", ones)
        old_card.setattr(torch.cuda, "is_available", lambda: True)
        with pytest.raises(InputError, match="no kernel image"):
            Denoiser("fast", "cuda")
        with pytest.warns(UserWarning, match=r"no kernel image.*running on the CPU$"):
            denoiser = Denoiser("fast")
    assert np.array_equal(denoiser(sphere), expected)


@pytest.mark.filterwarnings("error::UserWarning")
def test_triton_is_used_where_it_works(card, triton_device):
    assert backends.has_triton(torch.device(triton_device))


@pytest.mark.parametrize("cause", ["C compiler", "capability", "wrong points"])
def test_triton_that_does_not_work_is_left_out_with_one_warning(card, triton_device, monkeypatch, cause):
    def launch(kernel, count, block, points, boxes, queries, rows, *rest, **options):
        if cause == "C compiler":
            raise RuntimeError("Failed to find C compiler. Please specify via CC environment variable.")
        rows.zero_()

    monkeypatch.setattr("scoredenoise.ops.cuda.search.launch", launch)
    if cause == "capability":
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (6, 1))
    with pytest.warns(UserWarning, match=f"{cause}.*running without it") as warned:
        assert [backends.has_triton(torch.device(triton_device)) for _ in range(2)] == [False, False]
    assert len(warned) == 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_no_triton_is_no_fault(card, monkeypatch):
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    assert not backends.has_triton(CARD)


@pytest.mark.parametrize("triton", [True, False])
def test_a_tile_and_its_margin_fit_the_card(card, sphere, monkeypatch, triton):
    """The CPU runs the card's torch code, with a Numba twin in the place of each of Triton's."""
    denoiser, backends._TRITON_WORKS[0] = Denoiser("default", "cpu"), triton
    twins = SimpleNamespace(**vars(backends))
    twins.numba_inference = twins.on_numba
    for module in (edge_conv, score, strips) * triton:
        monkeypatch.setattr(module, "backends", twins)
    if triton:
        fused = rowwise.rowwise(graph.connect_plain)

        def connect(*inputs):
            with monkeypatch.context() as kernel:
                kernel.setattr(rowwise, "backends", twins)
                return fused(*inputs)

        monkeypatch.setattr(graph, "_connect", connect)
    monkeypatch.setattr(backends, "on_numba", lambda tensor: False)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        denoiser(sphere)
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    peak = np.cumsum([event.nbytes() for event in events if event.name() == "[memory]"]).max() / len(sphere)
    assert 0.3 < 1.5 * devices.default_tile_points(CARD) * peak / MEMORY < 0.75


@pytest.mark.parametrize("triton", [True, False])
def test_steps_are_replayed_only_if_the_search_stays_on_the_card(monkeypatch, triton):
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.setattr(backends, "has_triton", lambda device: triton)
    assert Stepper(torch.nn.Linear(2, 2), torch.zeros, torch.Generator(), 0, 0).must_capture == triton


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_changes_nothing(sphere, dtype):
    denoiser = Denoiser("fast")
    points = torch.tensor(sphere, dtype=torch.float32, device=denoiser.device)

    def results():
        return denoiser(points), denoiser(sphere, along="normal"), denoiser.score_field(points)(points)

    expected = results()
    with torch.autocast(denoiser.device.type, dtype):
        torch.testing.assert_close(results(), expected, rtol=0, atol=0)
        assert torch.is_autocast_enabled(denoiser.device.type)


def test_autocast_changes_no_generated_shape():
    options = {"model": mvdd.Model(), "sampling": mvdd.Sampling(steps=4)}
    expected = mvdd.generate(**options)[0].points
    with torch.autocast(options["model"].device.type, torch.bfloat16):
        assert np.array_equal(mvdd.generate(**options)[0].points, expected)


@pytest.mark.parametrize(("capability", "used"), [((7, 5), False), ((8, 6), True)])
def test_bfloat16_is_left_to_the_cards_that_have_it(monkeypatch, capability, used):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch, "autocast", lambda *args, enabled, **options: enabled)
    assert devices.bfloat16_where_fast(CARD) == used
