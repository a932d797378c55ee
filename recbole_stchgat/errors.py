"""The exceptions that a user is meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure.

    It names an argument as Python does, in backticks: `time_format` or `time_format='days'`. The
    command line shows these as its own options.
    """


class Problems(list[str]):
    """Mistakes that are told together, so that the user need not find them one run at a time."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.append(str(error))

    def raise_all(self) -> None:
        if self:
            raise UserError("\n".join(self))


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. The message says how to resume."""


@contextmanager
def explaining_permissions() -> Iterator[None]:
    """Goes around a whole entry point, since even asking whether a path exists may be forbidden."""
    try:
        yield
    except PermissionError as error:
        cause = f"No permission for {error.filename}" if error.filename else str(error)
        raise UserError(
            f"{cause}. Give this user access to it and to the folders above it, or use a copy."
        ) from error


def check_count(argument: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise UserError(f"`{argument}` must be a whole number, 1 or more, not {value!r}.")
    return int(value)


def did_you_mean(name: str, choices: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence that offers the nearest valid name, or nothing if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
