"""Making sure that the recipe throws away no part of a user's own loss or scores."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from torch import Tensor
from torch.nn.functional import cross_entropy

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.models.failures import explaining_failures

_ROWS = 64


def check_own_terms(config: RunConfig, dataset: SessionDataset) -> None:
    """Refuse a class whose methods do more than the recipe's will, unless it says what to keep.

    Each method that the user wrote is run on a few rows beside the plain one that it would be
    replaced by, or that it overrides. Their values and gradients must agree.
    """
    model = config.model_class
    if not (config.spec.is_users_own and config.settings.recipe) or issubclass(model, SessionModel):
        return
    with torch.random.fork_rng(devices=[]), explaining_failures(config, ValueError):
        with redirect_stdout(io.StringIO()):
            network = model(config, dataset).to(config["device"])
        if not isinstance(dict(network.named_children()).get("item_embedding"), torch.nn.Embedding):
            return  # building it with the recipe explains that
        for weight in network.parameters():  # a term that starts at zero would hide
            weight.data += 0.1 * torch.randn_like(weight)
        rows = dataset[np.linspace(0, len(dataset) - 1, _ROWS).astype(np.int64)]
        rows[config["NEG_PREFIX"] + dataset.iid_field] = rows[dataset.iid_field].roll(1)
        rows = rows.to(config["device"])
        for method, plain, extra, what in [
            ("full_sort_predict", _dot_product, "extra_scores", "a dot product with the items"),
            ("calculate_loss", _cross_entropy, "extra_loss", "the cross-entropy of its scores"),
        ]:
            network.train(method == "calculate_loss")
            if extra not in dir(model) and not _is_plain(network, method, plain, rows):
                raise UserError(
                    f"{model.__name__}.{method} is more than {what}, and the recipe would replace "
                    f"it. Give the class a method {extra}(self, interaction) that returns the "
                    "terms to keep, or 0 to drop them. Or leave out `recipe=True`."
                )


def _is_plain(network: Any, method: str, plain: Callable[..., Tensor], rows: Interaction) -> bool:
    definitions = [parent for parent in type(network).__mro__ if method in vars(parent)]
    stock = next(parent for parent in definitions if parent.__module__.startswith("recbole."))
    if stock is definitions[0]:
        return True
    references = [plain]
    if "abstract" not in stock.__module__:
        references.append(vars(stock)[method])
    own = _outcome(vars(definitions[0])[method], network, rows)
    return any(_agree(own, _outcome(reference, network, rows)) for reference in references)


def _outcome(method: Callable[..., Any], network: Any, rows: Interaction) -> Tensor:
    """The method's value and all its gradients, in one vector."""
    torch.manual_seed(0)  # the same dropout for each
    value = method(network, rows)
    value = torch.hstack(value).sum() if isinstance(value, tuple) else value
    network.zero_grad()
    if value.requires_grad:
        value.mean().backward()
    gradients = (torch.zeros_like(w) if w.grad is None else w.grad for w in network.parameters())
    return torch.cat([part.detach().to_dense().flatten() for part in (value, *gradients)])


def _agree(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-6, atol=1e-7)


def _dot_product(network: Any, rows: Interaction) -> Tensor:
    sessions = network(rows[network.ITEM_SEQ], rows[network.ITEM_SEQ_LEN])
    return sessions @ network.item_embedding.weight.T


def _cross_entropy(network: Any, rows: Interaction) -> Tensor:
    scores = network.full_sort_predict(rows).view(len(rows), -1)
    return cross_entropy(scores, rows[network.POS_ITEM_ID])
