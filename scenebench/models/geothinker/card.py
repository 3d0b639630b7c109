"""geothinker.json: what a fine-tuned model has to be shown, and what it has seen.

Torch is not imported, since runs read it before any model is loaded.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenebench.core.errors import SceneBenchError
from scenebench.core.files import write_json
from scenebench.models.hub import local_folder, model_json, weight_files, weights_version

FORMAT = "scenebench.geothinker/1"
CARD_FILE = "geothinker.json"
RENDERED, NONE = "rendered", "none"

_VGGT_WIDTH = 518
_TYPES: dict[str, Any] = {
    "geometry": str,
    "image_side": int,
    "halve_above": int | None,
    "scenes": list,
    "digest": str,
}
# The authors' options as they released their models: those that a config must state, and the rest.
_STATED = {"geo_cross_attn": True, "geo_importance_gate": True}
_USUAL = {
    "geometry_method": "geothinker",
    "geometry_encoder_type": "vggt",
    "geometry_merger_type": "mlp",
    "feature_fusion_method": "zero",
    "cam_merger_type": "zero",
    "reference_frame": "first",
    "geo_spatial_bias": False,
    "smi_downsample_rate": 2,
}


@dataclass(frozen=True)
class Card:
    geometry: str  # rendered, none, hf/BACKBONE or vggt/WEIGHTS
    image_side: int  # pictures are shrunk to this
    halve_above: int | None = None  # with more pictures than this, token grids are halved
    scenes: tuple[str, ...] = ()  # that it, or the checkpoint that it began from, trained on
    digest: str = ""  # of the job that made it
    is_released: bool = False  # in the authors' layout, which has no card of its own
    extra: Mapping[str, Any] = field(default_factory=dict)  # other fields, kept as written


def read_card(model: str) -> Card | None:
    """Read the card of `hf/ID_OR_FOLDER`. A plain model, or another provider's, has none."""
    provider, _, name = model.partition("/")
    if provider != "hf" or not name:
        return None
    if not (fields := model_json(name, CARD_FILE)):
        config = model_json(name, "config.json")
        # Qwen3-VL keeps the options of its language model, and so of the fusion, apart.
        config |= {k: v for k, v in (config.get("text_config") or {}).items() if v is not None}
        return _released_card(name, config) if config.get("use_geometry_encoder") else None
    if fields.pop("format", None) != FORMAT:
        raise SceneBenchError(f"{model}: its {CARD_FILE} is not {FORMAT}. Upgrade SceneBench.")
    known = {key: fields.pop(key, None) for key in _TYPES}
    for key, value in known.items():
        if not isinstance(value, _TYPES[key]):
            raise SceneBenchError(f'{model}: "{key}" in {CARD_FILE} is {value!r}. Correct it.')
    known["scenes"] = tuple(map(str, known["scenes"]))
    return Card(**known, extra=fields)


def write_card(folder: Path, card: Card) -> None:
    known = {key: getattr(card, key) for key in _TYPES}
    write_json(folder / CARD_FILE, {"format": FORMAT, **known, **card.extra})


def geometry_named(geometry: str) -> str:
    """A user's --geometry as a card holds it: VGGT is told apart, and a path is made absolute."""
    if geometry in (RENDERED, NONE):
        return geometry
    name = geometry.removeprefix("vggt/" if geometry.startswith("vggt/") else "hf/")
    path = Path(name).expanduser()
    if path.is_file():
        return f"vggt/{path.resolve()}"
    if "/" not in geometry and not path.is_dir():
        raise SceneBenchError(
            f"--geometry cannot be {geometry}. Give rendered, none, hf/facebook/VGGT-1B or a "
            "vision encoder such as hf/facebook/dinov2-small."
        )
    folder, config = local_folder(name), model_json(name, "config.json")
    # VGGT is not a transformers model. A hub id that cannot be reached is judged by its name.
    is_foreign = "model_type" not in config and (folder or config or "vggt" in name.lower())
    is_vggt = is_foreign or geometry.startswith("vggt/")
    return f"{'vggt' if is_vggt else 'hf'}/{folder.resolve() if folder else name}"


def _released_card(name: str, config: Mapping[str, Any]) -> Card:
    stated = {key: value for key, value in config.items() if value is not None}
    options: dict[str, Any] = _USUAL | dict.fromkeys(_STATED) | stated
    unsupported = [key for key, value in (_STATED | _USUAL).items() if options[key] != value]
    if options.get("geo_inject_version") == "v1":
        unsupported.append("geo_inject_version")
    for key in unsupported:
        raise SceneBenchError(
            f"hf/{name}: its config.json has {key} {options[key]!r}, a variant of GeoThinker that "
            "is not built here. Use one of the released GeoThinker-VGGT models."
        )
    vggt = "facebook/VGGT-1B"
    if not options.get("exclude_geometry_encoder_on_save") and weight_files(name, ".aggregator."):
        vggt = str(folder.resolve()) if (folder := local_folder(name)) else name
    return Card(
        geometry=f"vggt/{vggt}",
        image_side=_VGGT_WIDTH,
        halve_above=options.get("smi_image_num", 8) if options.get("depart_smi_token") else None,
        digest=weights_version(name),
        is_released=True,
    )
