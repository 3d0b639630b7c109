"""Remakes the review page's picture: python -m docs.images.make_review, after `scenebench demo`."""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from scenebench.io.questions import read_questions
from tests.review.serving import Client, chromium, review_command

with tempfile.TemporaryDirectory() as scratch:
    demo = shutil.copytree(sys.argv[1] if len(sys.argv) > 1 else "demo", Path(scratch, "demo"))
    questions = read_questions(demo / "questions.jsonl")
    shown = next(n for n, question in enumerate(questions) if question.type == "relative_distance")
    with review_command(demo / "questions.jsonl") as (_, address), chromium() as browser:
        for question in questions[:shown]:
            Client(address, "simulated").decide(question.id, "accept")
        page = browser.new_page(viewport={"width": 1366, "height": 800})
        page.add_init_script("localStorage.name = 'simulated'")
        page.goto(address)
        page.locator(".overlay rect").first.wait_for()
        page.locator(".map .mark").first.wait_for()
        page.get_by_text("auditing").wait_for(state="hidden")
        picture = Image.open(io.BytesIO(page.screenshot()))
picture.save(Path(__file__).with_name("review.webp"), quality=82, method=6)
