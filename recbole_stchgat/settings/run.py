"""The settings that every run has, by owner. `properties/run.yaml` explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from recbole_stchgat.settings.schema import (
    Count,
    CountOrZero,
    Mark,
    Needs,
    Positive,
    Schema,
    UpTo1000,
    Weight,
)

_RANK_METRICS = ("hit", "mrr", "ndcg", "recall", "precision", "map")
_LIST_METRICS = ("itemcoverage", "giniindex", "tailpercentage", "averagepopularity")
_METRICS = _RANK_METRICS + _LIST_METRICS
Share = Annotated[float, Field(gt=0, le=0.4)]
Names = Annotated[
    list[str],
    BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v),
    Field(min_length=1),
]
Parts = Annotated[Names, Field(min_length=2, max_length=3)]


class DataSettings(Schema):
    """Where data sets are, and how an atomic one is read and cut."""

    data_path: Annotated[str, Mark.INCIDENTAL, Mark.SHARED]
    session_gap_minutes: Annotated[Positive, Mark.SHARED]
    test_days: Annotated[Positive | None, Mark.SHARED]
    min_item_clicks: Annotated[Count, Mark.SHARED]
    catalogue: Annotated[str | None, Mark.SHARED] = None
    ids_only: Annotated[bool, Mark.SHARED] = False
    benchmark_filename: Annotated[Parts | None, Mark.SHARED] = None
    USER_ID_FIELD: Annotated[str, Mark.SHARED]
    ITEM_ID_FIELD: Annotated[str, Mark.SHARED]
    TIME_FIELD: Annotated[str, Mark.SHARED]

    def log_options(self) -> dict[str, Any]:
        """What these say about reading a log. RecBole's own names leave a column to be found."""
        owner = "session_column" if "session" in self.USER_ID_FIELD.lower() else "user_column"
        renamed = {
            option: name
            for option, name, usual in [
                (owner, self.USER_ID_FIELD, "user_id"),
                ("item_column", self.ITEM_ID_FIELD, "item_id"),
                ("time_column", self.TIME_FIELD, "timestamp"),
            ]
            if name != usual
        }
        return renamed | {"session_gap_minutes": self.session_gap_minutes}


class RecBoleSettings(Schema):
    """Only RecBole's own classes read these."""

    NEG_PREFIX: str
    LIST_SUFFIX: str
    ITEM_LIST_LENGTH_FIELD: str
    require_pow: bool
    transform: str | None


class HardwareSettings(Schema):
    use_gpu: Annotated[bool, Mark.INCIDENTAL]
    gpu_id: Annotated[str, Mark.INCIDENTAL]
    threads: Annotated[Annotated[int, Field(ge=1, le=1024)] | None, Mark.INCIDENTAL]
    show_progress: Annotated[bool, Mark.INCIDENTAL]
    tensorboard: Annotated[bool, Mark.INCIDENTAL] = False

    @field_validator("gpu_id", mode="before")
    @classmethod
    def _one_gpu(cls, value: Any) -> str:
        if not (str(value).isdecimal() or value == ""):
            raise ValueError("must be the number of one GPU")
        return str(value)


class ProtocolSettings(Schema):
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    reproducibility: bool
    valid_share: Share
    refit: bool


class GradientClipping(Schema, extra="forbid"):
    """The arguments of torch's `clip_grad_norm_`."""

    max_norm: Positive
    norm_type: Positive = 2.0
    error_if_nonfinite: bool = False


class TrainingSettings(Schema):
    epochs: Count
    max_fit_prefixes: Count | None = None
    first_fit_epochs: Annotated[Count | None, Needs("linear_decay")] = None
    eval_step: Count
    stopping_step: Annotated[CountOrZero, Needs("linear_decay", False)]
    train_batch_size: Count
    min_steps_per_epoch: Count
    shuffle: bool
    learner: Literal["adam", "adamw", "sgd", "adagrad", "rmsprop"]
    learning_rate: Positive
    weight_decay: Weight
    clip_grad_norm: GradientClipping | None
    warmup_steps: CountOrZero
    linear_decay: bool
    rate_cut_epochs: Count | None
    enable_amp: bool
    loss_decimal_place: Count

    @model_validator(mode="after")
    def _last_epoch_is_validated(self) -> Self:
        if self.epochs % min(self.eval_step, self.epochs):
            raise ValueError("eval_step must divide epochs, or the last epoch is never validated.")
        return self


def _known_metric(name: str) -> str:
    if name.lower() not in _METRICS:
        raise ValueError(f"must each be one of {', '.join(_METRICS)}")
    return name


class EvaluationSettings(Schema):
    metrics: Annotated[
        list[Annotated[str, AfterValidator(_known_metric)]], Field(min_length=1), Mark.SHARED
    ]
    topk: Annotated[list[UpTo1000], Field(min_length=1), Mark.SHARED]
    target_events: Annotated[Names | None, Mark.SHARED] = None
    valid_metric: Annotated[str, AfterValidator(str.lower)]
    eval_batch_size: Annotated[Count, Mark.INCIDENTAL]
    metric_decimal_place: Count
    tail_ratio: Annotated[Positive, Mark.SHARED] = 0.1

    @property
    def rank_metrics(self) -> list[str]:
        """Those that are a mean over the prefixes."""
        return [name.lower() for name in self.metrics if name.lower() in _RANK_METRICS]

    @property
    def list_metrics(self) -> list[str]:
        return [name.lower() for name in self.metrics if name.lower() in _LIST_METRICS]

    @model_validator(mode="after")
    def _valid_metric_is_measured(self) -> Self:
        measured = [f"{metric}@{k}" for metric in self.rank_metrics for k in self.topk]
        if self.valid_metric not in measured:
            raise ValueError(
                f"valid_metric is {self.valid_metric}, which metrics and topk do not measure "
                f"for each prefix. Set it to one of {', '.join(measured) or 'the accuracies'}."
            )
        return self


class RankingSettings(Schema):
    rerank: bool
    rerank_share: Annotated[Share, Needs("rerank")]
    rerank_candidates: Annotated[int, Field(ge=2, le=1000), Needs("rerank")]
