"""Each fast kernel against its plain definition."""

from functools import partial
from importlib import import_module

import pytest
import torch

from scoredenoise.ops import block, edge_conv, graph, planes, score, strips
from scoredenoise.ops.neighbours import Neighbours, search_plain


@pytest.fixture
def random():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(*shape, generator=generator)


def connection(random, sources, targets):
    points, queries = random(sources, 3).double(), random(targets, 3).double()
    queries[0] += 1e4
    return points, queries, search_plain(points, queries, 9), random(targets).abs() + 0.05


def check_edge_conv(function, random, width, device):
    edges = graph.connect_plain(*connection(random, 50, 37), skip=0)
    inputs = [t.requires_grad_() for t in (random(50, width), random(37, width), random(8, width))]
    upstream = random(37, width)
    expected = edge_conv.edge_conv_plain(*inputs, edges)
    found = function(*(t.to(device) for t in inputs), graph.Graph(*(t.to(device) for t in edges))).cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(result, inputs, upstream) for result in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("width", [16, 48, 64])
def test_numba_edge_conv(random, width):
    check_edge_conv(edge_conv.edge_conv, random, width, "cpu")


@pytest.mark.parametrize("width", [48, 64])
def test_triton_edge_conv(random, triton_device, width):
    from scoredenoise.ops.cuda.edge_conv import forward

    check_edge_conv(lambda *args: forward(*args[:3], *args[3]), random, width, triton_device)


@pytest.fixture(params=["cpu", "cuda"])
def twin(request):
    """Calls a function of `ops.cpu` or `ops.cuda` on CPU tensors."""
    device = request.getfixturevalue("triton_device") if request.param == "cuda" else "cpu"

    def moved(value, device):
        if isinstance(value, tuple):
            return type(value)(*(part.to(device) for part in value))
        return value.to(device) if isinstance(value, torch.Tensor) else value

    def call(module, name, *args):
        function = getattr(import_module(f"scoredenoise.ops.{request.param}.{module}"), name)
        return moved(function(*(moved(arg, device) for arg in args)), "cpu")

    return call


@pytest.mark.parametrize("skip", [0, 1])
@pytest.mark.parametrize("kernel", ["fused", "triton"])
def test_connect(random, request, kernel, skip):
    sources, targets, near, scale = inputs = connection(random, 200, 90)
    if kernel == "fused":
        found = graph.connect(*inputs, skip)
    else:
        device, connect = request.getfixturevalue("triton_device"), import_module("scoredenoise.ops.cuda.graph").connect
        near = Neighbours(*(part.to(device) for part in near))
        found = connect(sources.to(device), targets.to(device), near, scale.to(device), skip)
    torch.testing.assert_close(found, graph.connect_plain(*inputs, skip), check_device=False)
    assert found.weights[0].sum() == 0, "a far target hears nothing"


@pytest.mark.parametrize(("left", "right", "count"), [(58, 0, 700), (51, 58, 49), (3, 16, 1)])
@torch.no_grad()
def test_linear(random, left, right, count):
    inputs = random(count, left), random(count, right), random(left + right, 48), random(48)
    expected = torch.cat(inputs[:2], 1) @ inputs[2] + inputs[3]
    for linear in block.linear, block.linear_plain:
        torch.testing.assert_close(linear(*inputs), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("outputs", [1, 20, 32])
@torch.no_grad()
def test_perceptron(random, outputs):
    inputs = random(700, 48), random(48, 96) / 7, random(96), random(96, outputs) / 10, random(outputs)
    torch.testing.assert_close(block.perceptron(*inputs), block.perceptron_plain(*inputs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("width", [1, 3, 16, 58])
def test_mix(random, twin, width):
    inputs = random(60, width), random(150, 60).argsort(1)[:, :9].int(), random(150, 9).abs()
    inputs[2][0] = 0
    torch.testing.assert_close(twin("planes", "mix", *inputs), planes.mix_plain(*inputs))


@pytest.mark.parametrize(("width", "count"), [(16, 5), (48, 97), (64, 800)])
def test_block(random, width, count):
    edges = graph.connect(*connection(random, 60, count))
    shapes = (width, width), (width, width), (width,), (8, width), (2 * width, 2 * width), (2 * width,), (width, width)
    weights = block.BlockWeights(*(random(*shape) / width**0.5 for shape in shapes))
    sources, targets = random(60, width), random(count, width)
    expected = block.block_plain(sources, targets, edges, weights)
    with torch.no_grad():
        torch.testing.assert_close(block.block(sources, targets, edges, weights), expected, atol=1e-4, rtol=1e-4)


def test_inherit(random):
    arguments = random(50, 48), random(700, 48), random(700, 5).argsort(1).int() * 9, random(700, 5)
    expected = block.inherit_plain(*arguments)
    with torch.no_grad():
        torch.testing.assert_close(block.inherit(*arguments), expected, atol=1e-4, rtol=1e-4)


def test_ensemble(random, twin):
    points, queries, found, spacing = connection(random, 60, 45)
    field = score.Field(points, random(60, 32), random(3, 32), random(4, 32) / 8)
    inputs = field, queries, found.rows[:, :4], random(45, 4).abs(), spacing
    torch.testing.assert_close(twin("score", "ensemble", *inputs), score.ensemble_plain(*inputs), atol=1e-4, rtol=1e-4)


def test_triton_strip_sums(random, triton_device):
    from scoredenoise.ops.cuda.strips import strip_sums

    rows = (3 * random(37, 3).abs()).int().clamp_max(4) + 1  # The first and the last chart are empty.
    inputs = 5 * random(37, 3, 2), random(37, 3), rows, random(37, 3).abs(), 7
    expected = strips.strip_sums_plain(*inputs)
    found = strip_sums(*(part.to(triton_device) for part in inputs[:-1]), 7).cpu()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("extent", [(1, 1, 1), (1, 1, 0), (1, 0, 0), (1e-9, 1e-9, 1e-10)])
def test_triton_planes(random, triton_device, extent):
    from scoredenoise.ops.cuda import planes as cuda

    def found(function, *inputs):
        return function(*(part.to(triton_device) for part in inputs))

    points, targets = ((random(150, 3).double() + 5e5) * torch.tensor(extent) for _ in range(2))
    rows, weights = random(150, 150).argsort(1)[:, :9].int(), random(150, 9).abs()
    weights[0] = 0
    close = partial(torch.testing.assert_close, atol=1e-4, rtol=1e-4, check_device=False)
    expected = planes.fit_plain(points, rows, weights)
    close(found(cuda.fit, points, rows, weights), tuple(expected))
    inputs = torch.stack([expected.planes, expected.planes.flip(0)], 1), points, targets, rows, weights
    close(found(cuda.follow, *inputs), planes.follow_plain(*inputs))


def test_smoothed(random):
    points, values = random(300, 3), random(300)
    own = search_plain(points, points, 9)
    expected = values[own.rows[:, 1:]].mean(1)[own.rows[:, 1:]].mean(1)
    torch.testing.assert_close(graph.smoothed(values, own), expected)


def test_local_spacing_is_the_root_of_area_per_point():
    points = torch.rand(4000, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor([10, 10, 0])
    spacing, _ = graph.local_spacing(Neighbours(*search_plain(points, points, 20)))
    assert spacing.median() == pytest.approx((100 / 4000) ** 0.5, rel=0.05)
