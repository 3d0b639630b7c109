"""How well `label` recovers generated apartments from a detector that is spoiled on purpose.

From the repository's root: python -m benchmarks.labelling.spoiled [--seeds 20] [--masks]
"""

import logging
import tempfile
import time
from collections import Counter
from pathlib import Path

import tyro

from scenebench.synth.apartment import generate_apartment
from tests.annotate.spoiled import f1, label_stripped

TARGETS = {"at_25": 0.9, "at_50": 0.75}
RIGHT_ROOMS = 0.9


def main(seeds: int = 20, masks: bool = False) -> None:
    logging.disable(logging.WARNING)  # each scale is assumed, on purpose
    rows = []
    for seed in range(seeds):
        scene, start = generate_apartment(seed).scene, time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            rows.append(label_stripped(scene, Path(folder), masks=masks, seed=seed))
        print(seed, dict(rows[-1]), f"{time.process_time() - start:.0f} CPU seconds", flush=True)
    total = sum(rows, Counter())
    print(f"{total['true']:,} true objects, {total['found']:,} found")
    for hits in TARGETS:
        worst = min(f1(row, hits) for row in rows)
        print(f"F1 at IoU 0.{hits[-2:]}: {f1(total, hits):.3f} ({worst:.3f} in the worst)")
    print(
        f"{total['chairs_found']} of {total['chairs']} neighbouring chairs found; "
        f"{total['chairs_merged']} boxes hold more than one"
    )
    print(f"The room count is right in {total['right_rooms']} of {seeds}")
    print(
        f"A colour is given to {total['colors_given']} of {total['coloured']} that have one, "
        f"and {total['colors_right']} are right"
    )
    is_short = any(f1(total, hits) < least for hits, least in TARGETS.items())
    if is_short or total["chairs_merged"] or total["right_rooms"] < RIGHT_ROOMS * seeds:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    tyro.cli(main)
