import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from scoredenoise.ops.duplicates import first_copies

# Beside 1e308, the small values give equal heights to points that differ.
VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0, 5e-324, 0.1, 1.7e308, -1.7e308])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=60))
def test_each_point_gets_the_first_equal_one(points):
    expected = [points.index(point) for point in points]
    assert first_copies(torch.tensor(points, dtype=torch.float64).view(-1, 3)).tolist() == expected
