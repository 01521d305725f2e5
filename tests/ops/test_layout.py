import pytest
import torch

from scoredenoise.ops import layout


@pytest.mark.parametrize("count", [1, 7, 9001])
def test_a_layout_changes_no_value(count):
    vectors, table, flags = torch.rand(count, 2, 3), torch.rand(5, count).T, torch.arange(count) % 2 == 0
    expected = torch.cat([vectors.flatten(1), table, flags[:, None]], 1)
    for join in layout.join, layout.join_plain:
        joined = join([vectors, table, flags])
        assert joined.equal(expected) and joined.T.is_contiguous()
    assert layout.by_column(vectors).equal(vectors)
    rows = layout.by_row(layout.by_column(vectors))
    assert rows.equal(vectors) and rows.is_contiguous()


@torch.no_grad()
def test_blocks_give_the_whole():
    a, b = torch.rand(2, 2 * layout.BLOCK + 5, 3)
    assert layout.blockwise(torch.add, a, b).equal(a + b)
