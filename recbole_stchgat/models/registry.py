"""The one place where a model is looked up by its name.

A baseline is registered by having a file in `baselines/` and another in `properties/`. STC-HGAT
and RecBole's models are described without importing torch, so that a mistake is refused at once.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.models import recbole_models
from recbole_stchgat.models.source_code import source_digest
from recbole_stchgat.models.spec import ModelSpec, load_class
from recbole_stchgat.models.stchgat.settings import STCHGATSettings
from recbole_stchgat.models.user_models import (
    UserModelSettings,
    check_model_class,
    has_plain_forward,
    import_model,
    is_import_path,
)
from recbole_stchgat.settings.models import RecipeUse
from recbole_stchgat.settings.properties import PROPERTIES, read_properties

DEFAULT_MODEL = "STCHGAT"
_BASELINES = sorted(
    file.stem
    for file in PROPERTIES.glob("*.yaml")
    if (Path(__file__).parent / "baselines" / f"{file.stem.lower()}.py").exists()
)
MODEL_NAMES = [DEFAULT_MODEL, *_BASELINES, *recbole_models.NAMES]


def find_model(model: str | type) -> ModelSpec:
    """`model` is a name in any letter case, a class, or the import path of a class."""
    if isinstance(model, type):
        if _is_registered(model):
            return _registered(model.__name__)
        return replace(_users_own(f"{model.__module__}.{model.__name__}", model), given_class=model)
    if not isinstance(model, str):
        raise UserError(f"`model` must be a name or a class, not {model!r}.")
    if is_import_path(model):
        return _users_own(model, import_model(model))
    if "+" in model:
        raise UserError(f"'{model}' is for compare. Here, give `recipe=True` or `rerank=True`.")
    plain = model.replace("-", "")
    for name in MODEL_NAMES:
        if name.lower() == plain.lower():
            return _registered(name)
    recbole_models.refuse_unusable(plain)
    raise UserError(
        f"There is no model '{model}'.{did_you_mean(model, MODEL_NAMES)} Choose from "
        f"{', '.join(MODEL_NAMES)}, or give a class of your own as module.Class or file.py:Class."
    )


@cache
def _registered(name: str) -> ModelSpec:
    if name in recbole_models.NAMES:
        return recbole_models.recbole_spec(name)
    defaults = read_properties(name)
    if name == DEFAULT_MODEL:
        return ModelSpec(
            name=name,
            source=f"{__package__}.stchgat.model",
            schema=STCHGATSettings,
            defaults=defaults,
            recipe=RecipeUse.ALWAYS,
            with_recipe={},
        )
    model = load_class(f"{__package__}.baselines.{name.lower()}", name)
    with_recipe = defaults.pop("with_recipe", {})
    return ModelSpec(name=name, defaults=defaults, with_recipe=with_recipe, **_stated_by(model))


def _stated_by(model: Any) -> dict[str, Any]:
    """The facts that a `SessionModel` gives as class attributes."""
    return {
        "source": model,
        "schema": model.Settings,
        "recipe": model.recipe_use,
        "learns": model.learns,
        "caveats": (model.caveat(has_times=False), model.caveat(has_times=True)),
    }


def _is_registered(model: type) -> bool:
    return model.__name__ in MODEL_NAMES and _registered(model.__name__).model_class is model


def _users_own(name: str, model: type) -> ModelSpec:
    """A subclass of a registered model has that model's settings. Others have no limits."""
    from recbole_stchgat.models.contract import SessionModel

    check_model_class(name, model)
    if parent := next(filter(_is_registered, model.__mro__), None):
        spec = replace(_registered(parent.__name__), opaque_settings=(), replaced_by_recipe=())
    else:
        recipe = RecipeUse.ON_REQUEST if has_plain_forward(model) else RecipeUse.NEVER
        spec = ModelSpec(
            name=name,
            source=model,
            schema=UserModelSettings,
            defaults={"loss_type": "CE"},
            recipe=recipe,
            with_recipe={},
        )
    facts = _stated_by(model) if issubclass(model, SessionModel) else {"source": model}
    return replace(spec, name=name, takes_any_setting=True, digest=source_digest(model), **facts)
