"""The default settings of each model. Importing this is quick."""

from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.registry import (
    ABSENT,
    BUNDLED,
    MODELS,
    TAKE_RECIPE,
    UPGRADE,
    is_listed,
    model_class,
)
from recbole_stchgat.models.user_models import has_plain_forward
from recbole_stchgat.settings.properties import read_properties, recbole_defaults


def model_defaults(name: str, recipe: bool = False) -> dict[str, Any]:
    """A run's defaults for a model. Only those that can take the recipe have that switch."""
    if name == "STCHGAT":
        return read_properties("run", "recipe", name)
    if name == "FEARec" and ABSENT:  # only its training is refused; a saved one still opens
        raise UserError(f"RecBole 1.2.0's FEARec loops for ever on repeated prefixes. {UPGRADE}")
    if name not in MODELS:
        return _user_defaults(name, recipe)
    own = _stock_defaults(name) if name in BUNDLED else read_properties("run", name)
    if name not in TAKE_RECIPE:
        return own
    if name in BUNDLED and any("dropout" in key for key in own):
        own["with_recipe"] = {"input_dropout": 0.0}
        if "n_heads" in own:  # RecBole's transformer layers learn badly at the recipe's rate
            own["with_recipe"]["learning_rate"] = 0.0015
    return _with_switch(own, recipe)


def unchecked_defaults(name: str) -> dict[str, Any]:
    """The settings that only one of RecBole's models can judge: its own, and its sizes."""
    if name not in BUNDLED:
        return {}
    defaults, own = _stock_defaults(name), recbole_defaults(f"model/{name}")
    return {key: defaults[key] for key in [*own, "MAX_ITEM_LIST_LENGTH"]}


def _stock_defaults(name: str) -> dict[str, Any]:
    """One of RecBole's models gets our sizes and keeps all else."""
    run, own = read_properties("run"), recbole_defaults(f"model/{name}")
    if "hidden_size" in own and "embedding_size" not in own:  # the transformers' name for it
        own["hidden_size"] = run.pop("embedding_size")
    return own | run


def _user_defaults(name: str, recipe: bool) -> dict[str, Any]:
    model = model_class(name)
    for parent in model.__mro__:
        if is_listed(parent):
            return model_defaults(parent.__name__, recipe)
    own = read_properties("run") | {"loss_type": "CE"}
    return _with_switch(own, recipe) if has_plain_forward(model) else own


def _with_switch(own: dict[str, Any], recipe: bool) -> dict[str, Any]:
    exceptions = own.pop("with_recipe", {})
    return own | (read_properties("recipe") | exceptions if recipe else {}) | {"recipe": recipe}
