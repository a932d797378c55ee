"""What training, ranking and storage may ask of any model."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor, device, nn

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.timeline import Timeline
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.settings.models import ModelSettings, RecipeUse
from recbole_stchgat.settings.schema import Schema


class SessionModel(SequentialRecommender):
    """A RecBole model, built as `Model(config, dataset)`, that states a few more facts.

    It is handed interactions on the host, and moves what it needs to its own device.
    """

    Settings: ClassVar[type[Schema]] = ModelSettings
    recipe_use: ClassVar[RecipeUse] = RecipeUse.NEVER
    learns: ClassVar[bool] = True  # False if it has no weights to train
    follows_events: ClassVar[bool] = False  # if so, it has `live_scores`
    uses_every_weight = False  # if so, several processes need not look for unused ones
    shares_clicks = False  # if so, one pass serves the rows of a session that are batched together
    reads_sessions = True  # False if, once trained, it needs no past sessions to score

    input_type = InputType.POINTWISE
    # RecBole sets these.
    n_items: int
    max_seq_length: int
    device: device

    @classmethod
    def caveat(cls, has_times: bool) -> str:
        """Words that must follow its name, if it is not the model of its paper."""
        return ""

    def start_epoch(self, number: int, epochs: int) -> None:
        """Called before each epoch of a fit. `number` counts from 0."""

    def with_history(self, history: History) -> Self:
        """A twin that shares these weights, and consults `history` for past sessions."""
        return self

    def inherit(self, older: Self) -> None:
        """Take the weights of a model with fewer items. The new items keep their first values."""
        weights = self.state_dict()
        for name, old in older.state_dict().items():
            weights[name][tuple(map(slice, old.shape))] = old

    def live_scores(self, items: Ints, past: Timeline, limits: Ints) -> Floats:
        """[rows, `past`'s items], for prefixes that each see the clicks up to their limit.

        `items` is [rows, clicks], oldest first, and may hold items from after training.
        """
        raise NotImplementedError

    def item_vectors(self) -> Tensor | None:
        """[items, d] of unit length, if the model has one vector per item."""
        return None

    def score_factors(self, batch: Batch) -> tuple[Tensor, Tensor] | None:
        """[prefixes, d] and [items, d], if the scores are their product and the latter is fixed."""
        return None


class StockModel(SessionModel):
    """Holds one of RecBole's models, or a user's own, to that contract."""

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        super().__init__(config, dataset)
        self.network = config.model_class(config, dataset)
        has_loss = type(self.network).calculate_loss is not SequentialRecommender.calculate_loss
        if list(self.network.parameters()) and not has_loss:
            raise UserError(f"{config['model']} needs a method calculate_loss, to learn.")
        self.reads_sessions = config.spec.is_users_own

    def calculate_loss(self, interaction: Interaction) -> Tensor | tuple[Tensor, ...]:
        return self.network.calculate_loss(interaction.to(self.device))

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self.network.full_sort_predict(interaction.to(self.device))

    def item_vectors(self) -> Tensor | None:
        table = dict(self.network.named_children()).get("item_embedding")
        return unit(table.weight[: self.n_items]) if isinstance(table, nn.Embedding) else None

    # The weights keep the network's own names, so that plain RecBole can load them too.

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self.network.state_dict(*args, **kwargs)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        return self.network.load_state_dict(state_dict, *args, **kwargs)
