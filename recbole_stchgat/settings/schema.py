"""The base of every settings schema, and the kinds of value that many of them share."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from recbole_stchgat.errors import UserError

Count = Annotated[int, Field(ge=1, le=10**9)]
CountOrZero = Annotated[int, Field(ge=0, le=10**9)]
Size = Annotated[int, Field(ge=1, le=4096)]
Layers = Annotated[int, Field(ge=1, le=16)]
UpTo100 = Annotated[int, Field(ge=1, le=100)]
UpTo1000 = Annotated[int, Field(ge=1, le=1000)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Exponent = Annotated[float, Field(ge=0, le=20)]

_PLAIN_WORDS = {
    "Input should be": "must be",
    "List should have": "must have",
    "a valid integer": "a whole number",
    "a valid boolean": "true or false",
    "a valid string": "text",
    "a valid ": "a ",
    " after validation, not 0": "",
    "Value error, ": "",
}


class Mark(Enum):
    """Facts about a setting, given as `Annotated[int, Mark.INCIDENTAL]`."""

    INCIDENTAL = auto()  # it changes how a run is carried out, and not its result
    SHARED = auto()  # it decides what is scored, so the runs of one report must agree on it
    NEEDS_TIMES = auto()  # it has no effect on data without click times


@dataclass(frozen=True)
class Needs:
    """Marks a setting that has an effect only while another is on, or has the given value."""

    switch: str
    value: Any = None

    def is_met_by(self, value: Any) -> bool:
        return bool(value) if self.value is None else bool(value == self.value)


class Schema(BaseModel):
    """The types and limits of one owner's settings. Their values are in `properties/`.

    A default in a schema is never that of a new run. It is what a model gets that was saved
    before the setting existed, so it must leave such a model as it was.
    """

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, values: Any) -> Self:
        """Take this schema's keys from a mapping, or from RecBole's `Config`."""
        try:
            return cls(**{key: values[key] for key in cls.model_fields if key in values})
        except ValidationError as error:
            raise UserError(" ".join(map(_sentence, error.errors()))) from None

    @classmethod
    def marks(cls) -> Iterator[tuple[str, Mark | Needs]]:
        for key, field in cls.model_fields.items():
            yield from ((key, mark) for mark in field.metadata if isinstance(mark, Mark | Needs))


def _sentence(problem: Any) -> str:
    key, message = ".".join(p for p in problem["loc"] if isinstance(p, str)), problem["msg"]
    if problem["type"] == "missing":
        return f"The setting {key} has no value."
    for theirs, ours in _PLAIN_WORDS.items():
        message = message.replace(theirs, ours)
    return f"{key} {message}, not {problem['input']!r}." if key else message
