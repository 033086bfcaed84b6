"""Progress bars and notices, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Told the fraction of the work that is done."""

_QUIET_SECONDS = 1.0


def silent(fraction: float) -> None:
    """Progress that goes nowhere."""


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(label: str, show: bool | None = None) -> Iterator[Progress]:
    """A bar that appears once the work has proved long; by default, only if someone is watching."""
    if not (_is_watched() if show is None else show):
        yield silent
        return
    started, bar = time.monotonic(), None
    with ExitStack() as stack:

        def report(fraction: float) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - started > _QUIET_SECONDS:
                from tqdm import tqdm

                layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
                new = tqdm(total=1.0, desc=label, bar_format=layout, leave=False, miniters=0)
                bar = stack.enter_context(new)
            if bar is not None:
                bar.update(fraction - bar.n)

        yield report


def announce(message: str) -> None:
    print(f"circdens: {message}", file=sys.stderr, flush=True)
