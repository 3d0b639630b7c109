import numpy as np
import pytest
from PIL import Image

from scenebench.core.questions import Question, ReasoningStep
from scenebench.io.questions import write_questions
from scenebench.tours.video import video_writer

FRAMES = 40


def grey_of(frame):
    return 20 + 5 * frame


@pytest.fixture(scope="session")
def question_set(tmp_path_factory):
    """Every kind of answer, with a video, a picture or neither, and names meant to do harm."""
    folder = tmp_path_factory.mktemp("наш набор")
    video, picture = folder / "tour" / "mid" / "video.mp4", folder / "shot.png"
    with video_writer(video, 64, 48, 24) as writer:
        for frame in range(FRAMES):
            writer.write(np.full((48, 64, 3), grey_of(frame), np.uint8))
    Image.new("RGB", (32, 32), "red").save(picture)
    flat = {"scene": "flat-7", "video": video, "dataset": "interiorgs"}
    steps = (ReasoningStep("Overview", "A kitchen.", ("1",)), ReasoningStep("Detail", "A kettle."))
    questions = [
        Question("yes", "yes_no", "Is there a <video> player?", "yes", type="existence", **flat),
        Question("no", "yes_no", "=1+1?", "no", type="existence", **flat),
        Question("pick", "choice", "Which?", "B", ("None", "@sofa\tbed"), type="near", **flat),
        Question("far", "number", "How far?", 1.8, unit="m", type="distance", **flat),
        Question("late", "number", "How many?", 3.0, evidence={"4": (39,)}, **flat),
        Question("why", "text", "Why?", ("It is near the chair.", "Tea."), reasoning=steps, **flat),
        Question("what", "text", "What is it?", "A red chair, 2 m away.", **flat),
        Question("../../up", "point", "Where?", (-1.0, 2.5), scene="../../up", image=picture),
        Question("blind", "choice", "Parallel?", "A", ("yes", "no")),
    ]
    write_questions(folder / "questions.jsonl", questions)
    return folder / "questions.jsonl"
