"""Loops that numba compiles."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(loop: Callable[..., Any]) -> Any:
    """Kept on disk for the next process, if there is anywhere to write it."""
    try:
        return njit(cache=True, nogil=True)(loop)
    except RuntimeError:  # the installation and the home folder are both read-only
        return njit(nogil=True)(loop)
