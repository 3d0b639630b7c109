from scenebench.io.documents import write_json_lines
from scenebench.io.questions import read_questions
from scenebench.io.runs import Run
from scenebench.scoring.score import score


def run_of(questions, folder, reply):
    rows = ({"id": question.id, "reply": reply(question)} for question in read_questions(questions))
    write_json_lines(folder / "replies.jsonl", rows)
    return Run(questions, folder / "replies.jsonl")


def scored(questions, folder, reply):
    return score(run_of(questions, folder, reply))
