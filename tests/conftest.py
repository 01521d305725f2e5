import os
from pathlib import Path

import pytest
import torch

# Without a GPU, Triton kernels run on CPU tensors under its interpreter.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans and other projects' sample files, which is not part of a clone."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not here")
    return folder


@pytest.fixture(scope="session")
def triton_device():
    pytest.importorskip("triton")
    return "cuda" if torch.cuda.is_available() else "cpu"
