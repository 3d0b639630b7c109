"""The shared tour's scene, moved upstairs in whole or in part."""

from dataclasses import replace

import numpy as np
import pytest

from scenebench.core.geometry import Similarity
from scenebench.core.scene import Scene, StoreyHeights
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.keys import Derivation, check_by_definition
from scenebench.qa_gen.audit.scene import AuditScene
from scenebench.qa_gen.camera.pictures import PictureFolder
from scenebench.qa_gen.generator import QuestionGenerator, TouredScene
from scenebench.qa_gen.selection import Selection
from scenebench.qa_gen.settings import QuestionSettings, WordFiles
from scenebench.qa_gen.visibility import Visibility
from scenebench.qa_gen.words import read_words
from scenebench.tours.folder import open_tour
from scenebench.tours.render_video import VIDEO, VISIBILITY
from scenebench.tours.visibility import read_visibility

LIFT = Similarity(translation=np.array([0, 0, 3.0]))
UPSTAIRS = (StoreyHeights(3.0, 2.7),)
SPATIAL = ("absolute_distance", "relative_distance", "relative_direction")


@pytest.fixture(scope="module")
def scene(tour):
    return open_tour(tour).scene()


@pytest.fixture(scope="module")
def ask(tour, scene):
    table = read_visibility(tour / "mid" / VISIBILITY)
    visibility = Visibility(scene, open_tour(tour).cameras("mid"), table)

    def questions_about(scene, types=(*SPATIAL, "reasoning")):
        settings = QuestionSettings(types=types, amount=0.3)
        generator = QuestionGenerator(settings, WordFiles(), None, PictureFolder(tour))
        selection = Selection(settings, generator.types)
        generator.offer(selection, [TouredScene(scene, visibility, tour / "mid" / VIDEO)])
        return selection.close_scene()

    return questions_about


def lifted(scene, ids):
    """Those objects upstairs, in a house that is all one room."""
    stored, instances = scene.stored, scene.stored.instances
    is_lifted = np.array([node.id in ids for node in stored.nodes] + [False])
    means = stored.gaussians.means + np.float32([0, 0, 3]) * is_lifted[instances, None]
    nodes = tuple(
        replace(node, level="area", outline=None)
        if node.level == "room"
        else node.transformed(LIFT if node.id in ids else Similarity())
        for node in stored.nodes
    )
    stored = replace(stored, nodes=nodes, gaussians=replace(stored.gaussians, means=means))
    return Scene(stored, replace(scene.placement, upstairs=UPSTAIRS))


@pytest.mark.parametrize("upstairs", [UPSTAIRS, ()], ids=["placement", "outlines alone"])
def test_a_flat_gives_the_same_questions_upstairs(scene, ask, upstairs):
    placement = replace(scene.placement, file_to_world=LIFT @ scene.file_to_world)
    above = ask(Scene(scene.stored, replace(placement, upstairs=upstairs)))
    assert {question.type for question in above} > set(SPATIAL)
    assert [(q.question, q.answer) for q in above] == [(q.question, q.answer) for q in ask(scene)]


def test_nothing_is_measured_across_storeys(scene, ask):
    ids = {node.id for node in scene.objects[::2]}
    questions = ask(lifted(scene, ids))
    storeys = {frozenset(id in ids for id in q.objects) for q in questions if q.type in SPATIAL}
    assert storeys == {frozenset([False]), frozenset([True])}
    programs = [question for question in questions if question.reasoning]
    assert all(len({id in ids for id in q.objects}) == 1 for q in programs)


def test_a_still_is_on_the_storey_of_its_camera_and_not_of_what_it_shows(scene, ask):
    ids = {node.id for node in scene.objects[::2]}
    questions = ask(lifted(scene, ids), ("camera_object_direction", "camera_object_distance"))
    assert questions and ids.isdisjoint(id for q in questions for id in q.objects)


def test_the_audit_refuses_a_direction_across_storeys(scene, questions):
    question = next(q for q in questions if q.type == "relative_direction")
    together = Derivation(question, AuditScene(lifted(scene, question.objects), read_words()))
    check_by_definition(together)
    assert not together.flags
    with pytest.raises(Stop, match="different storeys"):
        check_by_definition(
            Derivation(question, AuditScene(lifted(scene, question.objects[:1]), read_words()))
        )
