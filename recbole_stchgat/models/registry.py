"""The models that can be named, and their classes. Importing this is quick."""

import warnings
from importlib import import_module
from typing import Any

from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.models.user_models import import_model, is_import_path, remember
from recbole_stchgat.settings.properties import recbole_folder

BUNDLED = (  # with RecBole
    "BERT4Rec Caser CORE FEARec FOSSIL FPMC GCSAN GRU4Rec GRU4RecCPR HGN HRM LightSANs NARM "
    "NextItNet NPE RepeatNet SASRec SASRecCPR SHAN SINE SRGNN STAMP TransRec"
).split()
ABSENT = [  # RecBole 1.2.0 lacks a few
    name for name in BUNDLED if not (recbole_folder() / f"properties/model/{name}.yaml").exists()
]
UPGRADE = "Install RecBole 1.2.1, which needs Python 3.11."
_NEED_ITEM_FEATURES = "DIEN DIN FDSA GRU4RecF GRU4RecKG KSR S3Rec SASRecF".split()
NETWORKS = "COTREC GCEGNN HCCF HIDE SHARE STAM TMIGNN".split()
_BASELINES = [*NETWORKS, "Pop", "STAN", "VSKNN"]
# Of RecBole's, those that score by one vector per prefix, however much padding there is.
TAKE_RECIPE = sorted(NETWORKS + "CORE GCSAN GRU4Rec NARM SASRec SRGNN STAMP".split())
# These are not the models of their papers, and every report says so.
_CAVEATS = {"HCCF": "adapted", "STAM": "adapted", "TMIGNN": "reconstructed"}
MODELS = {
    "STCHGAT": "recbole_stchgat.models.stchgat.model",
    **{name: f"recbole_stchgat.models.baselines.{name.lower()}" for name in _BASELINES},
    **{
        name: f"recbole.model.sequential_recommender.{name.lower()}"
        for name in BUNDLED
        if name not in ABSENT
    },
}


def model_name(model: str | type) -> str:
    """The proper spelling of a model's name. That of a user's own class is its import path."""
    if isinstance(model, type):
        return model.__name__ if is_listed(model) else remember(model)
    if is_import_path(model):
        return model
    if "+" in model:
        raise UserError(f"'{model}' is for `compare`. Here, give --recipe=true or --rerank=true.")
    plain = model.lower().replace("-", "")
    for known in MODELS:
        if known.lower() == plain:
            return known
    if plain in map(str.lower, ABSENT):
        raise UserError(f"RecBole 1.2.0 has no {model}. {UPGRADE}")
    if plain in map(str.lower, _NEED_ITEM_FEATURES):
        raise UserError(
            f"{model} needs item features or a knowledge graph; a click log has neither."
        )
    raise UserError(
        f"There is no model '{model}'.{did_you_mean(model, MODELS)} Choose from "
        f"{', '.join(MODELS)}, or give a class of your own as module.Class or file.py:Class."
    )


def is_listed(model: type) -> bool:
    return MODELS.get(model.__name__) == model.__module__


def short_name(name: str) -> str:
    """
    >>> short_name("lab/models.py:Mine"), short_name("STAMP")
    ('Mine', 'STAMP')
    """
    return name.replace(":", ".").rpartition(".")[2]


def caveat(name: str, has_times: bool = True) -> str:
    """What must follow a model's name wherever its figures are shown.

    >>> caveat("TMIGNN", has_times=False), caveat("STAMP")
    (' (reconstructed, order only)', '')
    """
    order_only = ", order only" if name == "TMIGNN" and not has_times else ""
    return f" ({_CAVEATS[name]}{order_only})" if name in _CAVEATS else ""


def model_class(name: str) -> Any:
    # Not RecBole's `get_model`: it misses our model, and in 1.2.0 imports an undeclared package.
    import torch

    name = model_name(name)
    # Importing RecBole's models turns on torch's anomaly detection, which would slow every step,
    # and warns of the backslashes in their docstrings.
    with (
        torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()),
        warnings.catch_warnings(action="ignore", category=SyntaxWarning),
    ):
        return getattr(import_module(MODELS[name]), name) if name in MODELS else import_model(name)
