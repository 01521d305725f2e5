"""Denoising tiles on a Dask cluster. The workers need this package, and no access to the client's files."""

import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError, ScoreDenoiseError
from ..extras import require
from ..model.engine import Engine, Estimate, ModelOptions
from .local import LocalRunner
from .margins import Tile

TILES_A_WORKER = 2
"""One being denoised, and one on its way."""


class ClusterRunner:
    """Sends tiles to the workers of a `distributed.Client`. `engine` only describes the weights."""

    def __init__(self, client: Any, engine: Engine, device: str | None, search: str) -> None:
        self._client, self._weights = client, Path(engine.path).read_bytes()
        self._settings = (__version__, device, search)
        self.reach, self.place, self.frames = engine.reach, "a Dask cluster", engine.model.frames is not None

    def run(self, tiles: Iterable[Tile], options: ModelOptions) -> Iterator[tuple[int, Estimate]]:
        distributed = require("distributed", "dask")
        tiles, flying = iter(tiles), dict[Any, int]()
        try:
            weights = self._submit(bytes, self._weights)
            while True:
                room = TILES_A_WORKER * max(1, len(self._client.nthreads())) - len(flying)
                for tile in islice(tiles, max(room, 0)):
                    job = pickle.dumps(partial(_denoise_on_worker, *self._settings, tile, options))
                    flying[self._submit(_unsealing(), job, weights)] = tile.number
                if not flying:
                    return
                future = next(distributed.as_completed(flying, loop=self._client.loop))
                yield flying.pop(future), future.result()
        except ImportError as error:
            raise ScoreDenoiseError(f"every Dask worker needs scoredenoise {__version__} ({error})") from error
        except distributed.KilledWorker as error:
            raise ScoreDenoiseError(
                "several workers died on one tile; a lower --tile-points needs less memory"
            ) from error
        except Exception as error:  # A client that has been closed fails in many ways.
            lost = isinstance(error, distributed.client.FutureCancelledError | OSError)
            if not lost and self._client.status == "running":
                raise
            cause = " ".join(str(error).split()) if lost else f"its client is {self._client.status}"
            raise ScoreDenoiseError(f"the cluster stopped ({cause})") from error
        finally:
            for future in flying:
                future.release()

    def _submit(self, function: Any, *arguments: Any) -> Any:
        # Data inside the task, and not scattered, is what lets the scheduler rerun the tiles of a worker that dies.
        with require("dask", "dask").config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._client.submit(function, *arguments, key=f"scoredenoise-{uuid.uuid4().hex}")


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from error
    with client:
        yield client


def _unsealing() -> Callable[[bytes, bytes], Estimate]:
    """Runs a pickled job. A nested function travels by value, so only running the task needs this package.

    A task that Dask itself cannot unpickle stalls its worker or fails on the scheduler.
    """
    return lambda job, weights: pickle.loads(job)(weights)


def _denoise_on_worker(
    version: str, device: str | None, search: str, tile: Tile, options: ModelOptions, weights: bytes
) -> Estimate:
    if version != __version__:
        raise InputError(f"a worker has scoredenoise {__version__}, and the client has {version}")
    return LocalRunner(_engine(weights, device, search)).denoise(tile, options)


@lru_cache(maxsize=2)
def _engine(weights: bytes, device: str | None, search: str) -> Engine:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "model.safetensors")
        path.write_bytes(weights)
        return Engine(path, device, search)
