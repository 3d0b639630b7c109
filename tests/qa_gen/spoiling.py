"""Edited copies of a toured scene, and faults to plant in a set. The benchmark uses them too."""

import json
import shutil
from dataclasses import replace
from random import Random

import pyarrow.compute as pc
import pyarrow.parquet as pq

from scenebench.tours.folder import open_tour


def edited_tour(tour, folder, edit=None, hidden=()):
    """A copy whose scene.json has been through `edit`, and that never shows `hidden`."""
    source = open_tour(tour).scene_path()
    scene = json.loads((source / "scene.json").read_text())
    scene |= {key: str(source / scene[key]) for key in ("splat", "instances")}
    if edit:
        edit(scene)
    shutil.copytree(tour, folder)
    (folder / "scene.json").write_text(json.dumps(scene))
    manifest = json.loads((folder / "tour.json").read_text())
    (folder / "tour.json").write_text(json.dumps(manifest | {"scene_from_here": "scene.json"}))
    if hidden:
        table = pq.read_table(folder / "mid" / "visibility.parquet")
        kept = table.filter(~pc.field("id").isin(list(hidden)))
        pq.write_table(kept, folder / "mid" / "visibility.parquet")
    return folder


def moved_to(question, tour):
    """Without its fingerprints, so that the audit has only the key to go by."""
    extra = {name: value for name, value in question.extra.items() if name != "made_from"}
    return replace(question, tour=tour, video=tour / "mid" / "video.mp4", extra=extra)


def forgetting(share, seed=0):
    def edit(scene):
        rng = Random(seed)
        for node in scene["nodes"]:
            stated = node.get("attributes", {})
            node["attributes"] = {k: v for k, v in stated.items() if rng.random() >= share}

    return edit


def as_labelled(unsure=(), complete=(), seed=0):
    """As `label` writes it: a third of the names are in doubt, and so are the boxes of `unsure`."""

    def edit(scene):
        rng = Random(seed)
        scene |= {"labelled_with": ["hf/a/finder", "/home/me/models/namer"]}
        scene |= {"scale_source": "estimated", "scale_estimate": {"interval": [0.96, 1.03]}}
        scene["complete_categories"] = list(complete)
        for node in (node for node in scene["nodes"] if node["level"] == "object"):
            box, draw = 0.8 if node["id"] in unsure else 0.98, rng.random()
            node |= {"labelled_by": "a model", "box_confidence": box}
            node["confidence"] = box - 0.3 * (draw < 0.33)
            if draw < 0.15 and node["label"] not in complete:
                node["label"] = "object"

    return edit


def twinning(ids, scale=0.7):
    """Add a double of each of these objects in its place. At full scale, that is a repeat."""

    def edit(scene):
        for node in [node for node in scene["nodes"] if node["id"] in ids]:
            box = node["box"] | {"size": [scale * side for side in node["box"]["size"]]}
            scene["nodes"].append(node | {"id": f"twin {node['id']}", "box": box})

    return edit


def with_wrong_key(question, other_answer="Nothing of the kind."):
    """The smallest change that makes the key wrong."""
    answer = question.answer
    if question.kind == "yes_no":
        return replace(question, answer={"yes": "no", "no": "yes"}[answer])
    if question.kind == "choice":
        return replace(question, answer="ABCD"[("ABCD".index(answer) + 1) % len(question.options)])
    if question.kind == "number":
        return replace(question, answer=answer + (0.11 if question.unit == "m" else 1))
    if question.kind == "point":
        return replace(question, answer=((answer[0] + 500) % 1000, (answer[1] + 500) % 1000))
    return replace(question, answer=other_answer)
