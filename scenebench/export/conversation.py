"""A question as a training example."""

import re

from scenebench.export.bundle import Item
from scenebench.records.question import Question
from scenebench.records.wording import answer_form, answer_text, prompt, question_text

_MEDIA_MARK = re.compile(r"<(video|image|audio)>")


def exchange(question: Question) -> tuple[str, str]:
    """What the user asks and what the model should reply, with the reasoning where there is any."""
    task, answer = question.task(), answer_text(question)
    if not question.reasoning:
        return prompt(task), answer
    steps = [f"{step.step}: {step.text}" for step in question.reasoning]
    request = f'Reason in steps. End with a line that has "Answer:" and {answer_form(task)}.'
    return f"{question_text(task)}\n{request}", "\n".join([*steps, f"Answer: {answer}"])


def marked_exchange(item: Item, video_mark: str, after_mark: str) -> tuple[str, str]:
    """With one mark for each media file. Trainers count marks, so the texts may hold no other."""
    asked, reply = (_MEDIA_MARK.sub(r"[\1]", text) for text in exchange(item.question))
    marks = [video_mark] * (item.video is not None) + ["<image>"] * len(item.images)
    return "".join(mark + after_mark for mark in marks) + asked, reply
