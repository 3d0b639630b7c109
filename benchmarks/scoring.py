"""Time and memory of `scenebench score --json` on made-up replies in a shuffled order.

    python benchmarks/scoring.py [--replies 1000000] [--text-share 0.1]

The target is a million replies in under a minute and 2 GB. Half of the replies are bare answers;
the others are a sentence, or reasoning and then an answer. METEOR is the variant without Java.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from scenebench.io.questions import read_questions

WORDS = [f"word{n}" for n in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SIDES = ["front-left", "front-right", "back-left", "back-right"]


def examples(count: int, text_share: float) -> Iterator[tuple[dict[str, Any], str]]:
    rng = random.Random(0)
    prose = [" ".join(rng.choices(WORDS, cum_weights=ZIPF, k=10)) for _ in range(20_000)]
    for number in range(count):
        thing, side, length = rng.choice(WORDS), rng.randrange(4), round(rng.uniform(0.3, 9), 1)
        if rng.random() < text_share:
            bare = sentence = f"{rng.choice(prose)}, {rng.choice(prose)}."
            fields = {"kind": "text", "answer": f"{rng.choice(prose)} {bare[:60]}."}
        else:
            fields, bare, sentence = rng.choice([
                ({"kind": "yes_no", "answer": "yes"}, "Yes.", f"No, I see no {thing} there."),
                (
                    {"kind": "choice", "options": SIDES, "answer": "B"},
                    "ABCD"[side],
                    f"The {thing} is to my {SIDES[side]}.",
                ),
                (
                    {"kind": "number", "unit": "m", "answer": 2.4},
                    str(length),
                    f"The {thing} is about {length} to {length + 1:.1f} feet away.",
                ),
            ])  # fmt: skip
        scene = f"flat-{number // 1000}"
        question = {
            "id": f"{scene}/{number}",
            "scene": scene,
            "tour": f"tours/{scene}",
            "video": f"tours/{scene}/mid/video.mp4",
            "type": fields["kind"],
            "question": f"What about the {thing} that stands next to the striped sofa?",
            "objects": ["17", "4"],
            "evidence": {"17": [12, 13, 14, 15], "4": [40, 41]},
            "source": "rule",
        }
        reasoned = f"{rng.choice(prose)}. {rng.choice(prose)}.\nAnswer: {bare}"
        yield question | fields, rng.choice([bare, bare, sentence, reasoned])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=1_000_000)
    parser.add_argument("--text-share", type=float, default=0.1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        questions, replies, lines = Path(folder, "q.jsonl"), Path(folder, "r.jsonl"), []
        with questions.open("w") as file:
            for question, reply in examples(args.replies, args.text_share):
                print(json.dumps(question), file=file)
                lines.append(json.dumps({"id": question["id"], "reply": reply}) + "\n")
        random.Random(0).shuffle(lines)
        replies.write_text("".join(lines))
        del lines

        files = ["--questions", str(questions), "--replies", str(replies)]
        program = str(Path(sys.executable).with_name("scenebench"))
        command = [program, "score", *files, "--json", "--meteor", "stems"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds, gigabytes = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9
        print(f"scoring {args.replies:,} replies: {seconds:.1f} CPU s, {gigabytes:.2f} GB")

        some = Path(folder, "some.jsonl")
        with questions.open() as file:
            some.write_text("".join(islice(file, 100_000)))
        start = time.process_time()
        read = read_questions(some)
        print(f"reading {len(read):,} questions: {time.process_time() - start:.2f} CPU s")


if __name__ == "__main__":
    main()
