"""Loops that numba compiles."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(loop: Callable[..., Any], **options: Any) -> Any:
    """Kept on disk for the next process, if there is anywhere to write it."""
    try:
        return njit(cache=True, nogil=True, **options)(loop)
    except RuntimeError:  # the installation and the home folder are both read-only
        return njit(nogil=True, **options)(loop)


def vectorised(loop: Callable[..., Any]) -> Any:
    """Its sums may be taken in any order, and so several terms at once."""
    return compiled(loop, fastmath={"reassoc", "contract"})
