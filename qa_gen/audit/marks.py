"""What each mark of a question is on, found by rendering its frame and looking at its picture."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import ValidationError

from scenebench.core.geometry import UInt8
from scenebench.core.questions import Question
from scenebench.core.scene import Node
from scenebench.io.records import Real, Record, Text
from scenebench.qa_gen.audit.flags import Stop
from scenebench.qa_gen.audit.video import AuditVideo
from scenebench.qa_gen.evidence import MARK_COLOR
from scenebench.tours.render_video import VIDEO
from scenebench.tours.video import read_frames

_MARKED = re.compile(r"\bmarked ([A-Z])\b")
_LEAST_ENCLOSED = 0.9  # of the object's pixels
_LOOSEST = 0.15  # of the rectangle's side, between an edge and the object
_THUMBNAIL = (80, 60)
_SAME_FRAME = 4  # the median difference between thumbnails, of 255
_INK_REACH, _INK_TOLERANCE, _LEAST_INKED = 0.012, 110, 0.8


class _MarkRecord(Record):
    label: Text
    frame: int
    u: Real
    v: Real
    bounds: tuple[int, int, int, int]


class MarkCheck:
    """Checks each mark once, however many questions have it."""

    def __init__(self, video: AuditVideo, questions: Iterable[Question]) -> None:
        self._video, self._questions = video, questions
        self._thumbnails: dict[int, UInt8] = {}
        self._objects: dict[object, Node] = {}
        self._drawn: set[object] = set()

    def objects(self, question: Question) -> dict[str, Node]:
        """Return the object under each letter, in lower case. Stops at a mark that is amiss."""
        marks = self._marks(question)
        said = set(_MARKED.findall(" ".join([question.question, *question.options])))
        if marks and sorted(said) != sorted(mark.label for mark in marks):
            raise Stop("wrong_mark", "its words and its marks have different letters")
        if marks and len(marks) != len(question.images):
            raise Stop("wrong_mark", 'its "images" are not one for each mark')
        found = {mark.label.casefold(): self._object(mark) for mark in marks}
        for mark, picture in zip(marks, question.images, strict=False):
            self._check_picture(mark, picture)
        return found

    def _marks(self, question: Question) -> list[_MarkRecord]:
        try:
            marks = list(map(_MarkRecord.model_validate, question.extra.get("marks") or ()))
        except (ValidationError, TypeError):
            raise Stop("wrong_mark", "a mark lacks its label, frame, u, v or bounds") from None
        if not all(0 <= mark.frame < self._video.frame_count for mark in marks):
            raise Stop("wrong_mark", "a mark is in a frame that the video does not have")
        return marks

    def _object(self, mark: _MarkRecord) -> Node:
        if (key := (mark.frame, mark.u, mark.v, mark.bounds)) in self._objects:
            return self._objects[key]
        video, name = self._video, f"mark {mark.label}"
        node = video.object_at(mark.frame, *(1000 * np.divide((mark.u, mark.v), video.size)))
        if node is None or node.level != "object":
            raise Stop("wrong_mark", f"{name} is on no object")
        pixels, corners = video.pixels_of(mark.frame, node), np.reshape(mark.bounds, (2, 2))
        inside = pixels[((pixels >= corners[0]) & (pixels < corners[1])).all(axis=1)]
        if len(inside) < _LEAST_ENCLOSED * len(pixels):
            raise Stop("wrong_mark", f"{name} leaves out part of object {node.id}")
        slack = abs(np.array([inside.min(axis=0), inside.max(axis=0) + 1]) - corners)
        if (slack > _LOOSEST * np.ptp(corners, axis=0)).any():
            raise Stop("wrong_mark", f"{name} is much larger than object {node.id}")
        self._objects[key] = node
        return node

    def _check_picture(self, mark: _MarkRecord, path: Path) -> None:
        if (key := (mark.frame, mark.bounds, path)) in self._drawn:
            return
        try:
            with Image.open(path) as opened:
                picture = opened.convert("RGB")
        except OSError:
            raise Stop("wrong_mark", f"the picture of mark {mark.label} cannot be read") from None
        small = np.asarray(picture.resize(_THUMBNAIL, Image.Resampling.BOX), np.int64)
        differences = abs(small - self._thumbnail(mark.frame)).max(axis=2)
        if picture.size != self._video.size or np.median(differences) > _SAME_FRAME:
            raise Stop("wrong_mark", f"the picture of mark {mark.label} is not frame {mark.frame}")
        ink = abs(np.asarray(picture, np.int64) - MARK_COLOR).sum(axis=2) < _INK_TOLERANCE
        (left, top, right, bottom), reach = mark.bounds, round(_INK_REACH * max(picture.size))
        edges = [ink[max(y - reach, 0) : y + reach, left:right].any(axis=0) for y in (top, bottom)]
        edges += [ink[top:bottom, max(x - reach, 0) : x + reach].any(axis=1) for x in (left, right)]
        if min(edge.mean() for edge in edges) < _LEAST_INKED:
            raise Stop("wrong_mark", f"its picture has no rectangle where mark {mark.label} is")
        self._drawn.add(key)

    def _thumbnail(self, frame: int) -> UInt8:
        """The first call reads the frames of every question, since the video cannot be sought."""
        if not self._thumbnails:
            frames = set[int]()
            for question in self._questions:
                with suppress(Stop):
                    frames.update(mark.frame for mark in self._marks(question))
            path = self._video.tour.folder / self._video.name / VIDEO
            read = read_frames(path, sorted(frames), _THUMBNAIL)
            self._thumbnails = dict(zip(sorted(frames), read, strict=True))
        return self._thumbnails[frame]
