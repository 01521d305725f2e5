"""Progress bars on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from scoredenoise.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a callback that shows one bar a stage, with the time left, once the stage has taken a second."""
    import sys

    from tqdm import tqdm

    bar = None

    def show(stage: str, done: float, total: float) -> None:
        nonlocal bar
        if bar is None or bar.desc != stage:
            if bar is not None:
                bar.close()
            bar = tqdm(
                desc=stage,
                total=total,
                initial=done,
                delay=1,
                leave=False,
                mininterval=0.2 if sys.stderr.isatty() else 10,
                bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left",
            )
        bar.total = total
        bar.update(done - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
