"""How quickly the review page answers with a large set, in real Chromium.

    python -m benchmarks.review [--questions 100000] [--demo DIR]

The demo's questions are repeated over as many scenes as it takes, each a link to its tour, and half
of them already have a verdict. The audit works through those scenes meanwhile, as it would in use.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import psutil

from scenebench.io.questions import read_questions, write_questions
from scenebench.io.verdicts import FORMAT, content_digest, verdicts_path
from scenebench.jobs.demo import demo
from tests.review.serving import Client, chromium, review_command

# Each runs in the page, and gives the milliseconds until what was asked for has been painted.
SETTLED = """async (isDone, start) => {
  const isShown = (video) => video && !video.seeking && video.readyState >= 2;
  do await new Promise(requestAnimationFrame);
  while (!(isDone() && isShown(document.querySelector("video"))));
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}"""
OPEN = f"""() => ({SETTLED})(() => document.querySelector(".map .mark"), 0)"""
PRESS = f"""(key) => {{
  const id = () => document.querySelector(".about code").textContent;
  const [before, start] = [id(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key, bubbles: true }}));
  return ({SETTLED})(() => id() !== before, start);
}}"""
SEEK = f"""(share) => {{
  const [video, start] = [document.querySelector("video"), performance.now()];
  video.currentTime = share * video.duration;
  return ({SETTLED})(() => true, start);
}}"""


def write_large_set(source: Path, path: Path, size: int) -> None:
    originals = read_questions(source)

    def copies():
        for number in count():
            tour, name = path.parent / f"scene-{number}", f"scene-{number}"
            tour.symlink_to(originals[0].tour)
            for n, question in enumerate(originals):
                video = tour / question.video.relative_to(question.tour)
                yield replace(question, id=f"{name}/{n}", scene=name, tour=tour, video=video)

    def with_verdicts(questions, log):
        for number, question in enumerate(questions):
            if number < size // 2:
                made = {"format": FORMAT, "entry": f"x{number}", "by": "simulated"}
                about = {"id": question.id, "digest": content_digest(question)}
                print(json.dumps(made | about | {"verdict": "accept"}), file=log)
            yield question

    with verdicts_path(path).open("w") as log:
        write_questions(path, with_verdicts(islice(copies(), size), log))


def cpu_ms() -> float:
    """Of the server and the browser, without the audit, which gives way to them."""
    children = psutil.Process().children(recursive=True)
    ours = psutil.Process().nice()
    return 1000 * sum(sum(p.cpu_times()[:2]) for p in children if p.nice() == ours)


def timed(name: str, step: Callable[[int], float], times: int, target_ms: int) -> bool:
    before, times_ms = cpu_ms(), [step(n) for n in range(times)]
    median, cpu = statistics.median(times_ms), (cpu_ms() - before) / times
    print(f"{name:<34}{median:6.0f} ms, slowest {max(times_ms):5.0f}; {cpu:5.0f} ms of CPU")
    return median < target_ms


def measure(path: Path) -> bool:
    with chromium() as browser:
        pages = [browser.new_page(viewport={"width": 1440, "height": 900}) for _ in range(2)]
        started = time.perf_counter()
        with review_command(path) as (process, address):
            server, page = psutil.Process(process.pid), pages[1]

            def say_when(what: str) -> None:
                wall_s, cpu_s = time.perf_counter() - started, sum(server.cpu_times()[:2])
                print(f"{what} after {wall_s:.1f} s ({cpu_s:.1f} s of the server's CPU)")

            def opening(page: Any) -> Callable[[int], float]:
                return lambda _: page.goto(address) and page.evaluate(OPEN)

            def pressing(key: str, pause_ms: int = 0) -> Callable[[int], float]:
                return lambda _: page.wait_for_timeout(pause_ms) or page.evaluate(PRESS, key)

            say_when("The address is printed")
            met = [timed("open, while the set is read", opening(pages[0]), 1, 2000)]
            Client(address).get("verify/filters")
            say_when("The whole set is read")
            pages[0].goto("about:blank")
            met += [
                timed("open", opening(page), 1, 2000),
                timed("next question", pressing("j"), 30, 200),
                timed("accept, and next question", pressing("a"), 30, 200),
                timed("seek", lambda n: page.evaluate(SEEK, (n + 1) * 0.618 % 1), 30, 200),
            ]
            page.get_by_label("Search").fill("/100")
            page.locator(".about code", has_text="/100").wait_for()
            # The next scene is read ahead, in the second that a quick reviewer takes.
            met.append(timed("next question, in another scene", pressing("j", 1000), 10, 200))
            print(f"The server holds {server.memory_info().rss / 1e6:.0f} MB")
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--questions", type=int, default=100_000)
    parser.add_argument("--demo", type=Path, help="the output of scenebench demo, if you have it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        source = args.demo / "questions.jsonl" if args.demo else demo(Path(name, "demo")).questions
        write_large_set(source, path := Path(name, "questions.jsonl"), args.questions)
        print(f"{args.questions:,} questions, {path.stat().st_size / 1e6:.0f} MB")
        return int(not measure(path))


if __name__ == "__main__":
    raise SystemExit(main())
