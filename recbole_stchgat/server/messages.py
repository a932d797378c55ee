"""The bodies of requests and answers, with their limits. The OpenAPI page is made from these."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

MAX_BODY_BYTES = 4 << 20
Name = Annotated[str, StringConstraints(min_length=1, max_length=256)]
Id = Name | Annotated[int, Field(gt=-(10**30), lt=10**30)]
Time = float | Name
Count = Annotated[int, Field(ge=1, le=1000)]
Context = Annotated[dict[Name, Name | int | bool | None], Field(max_length=50)]
Text = Annotated[str, StringConstraints(max_length=10_000)]
Cell = (
    Text | bool | int | float | Annotated[list[float] | list[Text], Field(max_length=4096)] | None
)


class Message(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Range(Message):
    min: float | None = None
    max: float | None = None


class RecommendRequest(Message):
    """Give either `items` or `session`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"items": ["a", "b"], "k": 5}]})

    items: Annotated[list[Id], Field(max_length=1000)] | None = None
    """The session's clicks so far, oldest first."""
    session: Id | None = None
    """A session whose clicks were sent to /events. One without any gets the popular items."""
    k: Count = 20
    times: Annotated[list[Time], Field(max_length=1000)] | None = None
    """For each of `items`: seconds since 1970, or ISO 8601."""
    events: Annotated[list[Name], Field(max_length=1000)] | None = None
    """For each of `items`: its type, such as view or cart."""
    user: Id | None = None
    context: Context | None = None
    exclude_clicked: bool = False
    allow: Annotated[list[Id], Field(max_length=200_000)] | None = None
    deny: Annotated[list[Id], Field(max_length=200_000)] | None = None
    where: (
        Annotated[
            dict[
                Name, Id | float | bool | Range | Annotated[list[Id | float], Field(max_length=100)]
            ],
            Field(max_length=20),
        ]
        | None
    ) = None
    """For each attribute: a value, a list of values, or a range."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.items is None) == (self.session is None):
            raise ValueError("give either items or session")
        for name, values in ("times", self.times), ("events", self.events):
            if values is not None and len(values) != len(self.items or ()):
                raise ValueError(f"give one of the {name} for each of the items")
        return self


class PostedEvent(Message):
    session: Id
    item: Id
    id: Id | None = None
    """Any value that is new within the session. With it or a time, a retried event counts once."""
    time: Time | None = None
    """Seconds since 1970, or ISO 8601."""
    event: Name | None = None
    """Its type, such as view, cart or purchase."""
    user: Id | None = None
    context: Context | None = None


class EventsRequest(Message):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"events": [{"session": "s1", "item": "a", "id": "1"}]}]}
    )

    events: Annotated[list[PostedEvent], Field(max_length=10_000)]


class PostedItem(Message):
    """Any further key is an attribute. One that is left out, or null, stays as it was."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cell]

    item: Id
    withdrawn: bool | None = None
    """True takes the item out of every answer, and only false puts it back."""


class CatalogueRequest(Message):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"items": [{"item": "a", "category": "shoes"}]}]}
    )

    items: Annotated[list[PostedItem], Field(max_length=10_000)]


class ForgetRequest(Message):
    user: Id


class ScoredItem(Message):
    item: str
    score: float


class Items(Message):
    """Best first."""

    items: list[ScoredItem]


class Accepted(Message):
    accepted: int


class Health(Message):
    status: Literal["ok", "degraded"]
    """A degraded server still recommends."""
    model: str | None
    """It changes when a new model is in use."""
    items: int
    event_log: Literal["ok", "unavailable"]
    new_model: Literal["refused"] | None
    """Whether the folder holds a model that could not be taken up."""


class Problem(Message):
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}
