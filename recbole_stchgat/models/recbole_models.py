"""What we know of the sequential models that come with RecBole."""

from typing import Any, Literal

from pydantic import create_model

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.settings.models import RecipeUse
from recbole_stchgat.settings.properties import read_properties, recbole_defaults, recbole_folder
from recbole_stchgat.settings.schema import Count, Layers, Rate, Schema, Size, UpTo1000, Weight

_USABLE = (
    "BERT4Rec Caser CORE FEARec FOSSIL FPMC GCSAN GRU4Rec GRU4RecCPR HGN HRM LightSANs NARM "
    "NextItNet NPE RepeatNet SASRec SASRecCPR SHAN SINE SRGNN STAMP TransRec"
).split()
_NEED_ITEM_FEATURES = "DIEN DIN FDSA GRU4RecF GRU4RecKG KSR S3Rec SASRecF".split()
# These score by one vector per prefix, however much padding there is.
_TAKE_RECIPE = "CORE GCSAN GRU4Rec NARM SASRec SRGNN STAMP".split()
_FLOAT32_ONLY = ("FEARec", "RepeatNet")  # their FFT and in-place steps fail under autocast
_UPGRADE = "Install RecBole 1.2.1, which needs Python 3.11."

NAMES = [name for name in _USABLE if (recbole_folder() / f"properties/model/{name}.yaml").exists()]
_IS_1_2_0 = len(NAMES) < len(_USABLE)  # that release lacks the two CPR models

_TYPE_OF_KEY: dict[str, Any] = {
    "embedding_size": Size,
    "hidden_size": Size,
    "MAX_ITEM_LIST_LENGTH": UpTo1000,
    "n_layers": Layers,
    "num_layers": Layers,
    "loss_type": Literal["CE", "BPR"],
    **dict.fromkeys(
        ["dropout_prob", "hidden_dropout_prob", "attn_dropout_prob", "mask_ratio"], Rate
    ),
    **dict.fromkeys(["global_ratio", "spatial_ratio"], Weight),  # their defaults are whole numbers
}
_TYPE_OF_DEFAULT: dict[type, Any] = {bool: bool, int: Count, float: Weight, str: str, list: list}


def recbole_spec(name: str) -> ModelSpec:
    """The model gets our sizes, and keeps all its other defaults."""
    own, run = recbole_defaults(f"model/{name}"), read_properties("run")
    is_transformer = "hidden_size" in own and "embedding_size" not in own
    size = "hidden_size" if is_transformer else "embedding_size"
    defaults = own | {
        size: run["embedding_size"],
        "MAX_ITEM_LIST_LENGTH": run["MAX_ITEM_LIST_LENGTH"],
    }
    types = {key: _type_of(key, value) for key, value in defaults.items()}
    if name == "SINE":
        types["loss_type"] = Literal["CE", "BPR", "NLL"]
    fields: dict[str, Any] = {key: (kind, ...) for key, kind in types.items()}

    with_recipe: dict[str, Any] = {}
    if any("dropout" in key for key in own):
        with_recipe["input_dropout"] = 0.0
    if "n_heads" in own:  # RecBole's transformer layers learn badly at the recipe's rate
        with_recipe["learning_rate"] = 0.0015
    loops = name == "FEARec" and _IS_1_2_0
    return ModelSpec(
        name=name,
        source=f"recbole.model.sequential_recommender.{name.lower()}",
        schema=create_model(f"{name}Settings", __base__=Schema, **fields),
        defaults=defaults,
        opaque_settings=tuple(defaults),
        recipe=RecipeUse.ON_REQUEST if name in _TAKE_RECIPE else RecipeUse.NEVER,
        with_recipe=with_recipe,
        replaced_by_recipe=("loss_type", "reg_weight", "temperature", "item_dropout"),
        works_in_bfloat16=name not in _FLOAT32_ONLY,
        refusal=f"RecBole 1.2.0's FEARec never ends on repeated prefixes. {_UPGRADE}" * loops,
    )


def _type_of(key: str, default: Any) -> Any:
    if key in _TYPE_OF_KEY:
        return _TYPE_OF_KEY[key]
    is_count = type(default) is not int or default > 0  # others are codes, such as -1 for "all"
    return _TYPE_OF_DEFAULT.get(type(default), Any) if is_count else int


def refuse_unusable(name: str) -> None:
    """Say why, if `name` is one of RecBole's models that cannot be run here."""
    if name.lower() in map(str.lower, _USABLE):
        raise UserError(f"RecBole 1.2.0 has no {name}. {_UPGRADE}")
    if name.lower() in map(str.lower, _NEED_ITEM_FEATURES):
        raise UserError(
            f"{name} needs item features or a knowledge graph; a click log has neither."
        )
