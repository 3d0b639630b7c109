"""A model server for a `serve` command: python fickle_model.py PORT [--failing SHARE] [--log FILE]

Its reply is a function of the whole request, so other pictures or words give other scores.
"""

import argparse
import hashlib
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from model_server import ModelServer, error

parser = argparse.ArgumentParser()
parser.add_argument("port", type=int)
parser.add_argument("--failing", type=float, default=0.0, help="the share answered with 503")
parser.add_argument("--log", type=Path, help="gets a line for each request")
args = parser.parse_args()


def answer(request):
    digest, fails = hashlib.sha256(request.data).hexdigest(), random.random() < args.failing
    if args.log:
        with args.log.open("a") as log:
            log.write(f"{'failed' if fails else 'answered'} {digest}\n")
    if fails:
        return error(503)
    if request.schema and "mark" in request.schema["properties"]:
        return {"mark": 1 + int(digest, 16) % 5}
    return random.Random(digest).choice(["yes", "no", "A", "B", "1", "2", "80"])


ModelServer(answer, port=args.port, keep_requests=False).serve_forever()
