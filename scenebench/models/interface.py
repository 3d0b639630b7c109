"""What a model is sent and what it returns: messages, pictures, completions and JSON."""

import base64
import hashlib
import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from scenebench.core.digests import fingerprint
from scenebench.core.geometry import Float32, Float64
from scenebench.core.questions import Outcome
from scenebench.core.replies import without_thinking

Schema = Mapping[str, Any]
"""A JSON schema. Every service takes a flat object that requires all of its properties."""

_JPEG_QUALITY = 90

_OBJECT_STARTS = re.compile(r'\{\s*["}]')
_MOST_TRIES = 200  # a model that loops can write thousands of opening braces
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True, eq=False)
class Depth:
    """What the renderer knows of a picture. The world is in metres, +Z up from the floor."""

    metres: Float32 = field(repr=False)  # [H, W], camera z, or 0 where nothing is; of any size
    K: Float64  # [3, 3], for that size
    world_to_camera: Float64  # [4, 4]

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.metres, self.K, self.world_to_camera)


@dataclass(frozen=True)
class Picture:
    """An encoded image. Encode it once, and send it as often as needed."""

    data: bytes = field(repr=False)
    media_type: str = "image/jpeg"
    depth: Depth | None = None  # only a GeoThinker trained on rendered geometry is sent any
    ends_shared_frames: bool = False  # a service may cache the prompt up to here

    @cached_property
    def base64(self) -> bytes:
        return base64.b64encode(self.data)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Tool:
    """A function that a model may call, as every service and MCP describe one."""

    name: str
    description: str
    parameters: Schema

    def as_function(self) -> dict[str, Any]:
        """Return it in OpenAI's form, which chat templates and trainers take too."""
        return {"type": "function", "function": asdict(self)}


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str = "{}"  # JSON as the model wrote it, which may be malformed
    id: str = ""
    signature: str = field(default="", repr=False)  # of its thinking, which the service wants back

    @classmethod
    def of(cls, name: str, arguments: object, id: str = "") -> "ToolCall":
        """Make a call from arguments by name, or from their JSON."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
        return cls(name, text, id)

    @property
    def fields(self) -> dict[str, Any]:
        """The arguments by name, or none if they are no JSON object."""
        return read_object(self.arguments) or {}


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    parts: tuple[str | Picture, ...]
    calls: tuple[ToolCall, ...] = ()  # the assistant's, after its parts
    results: tuple[tuple[ToolCall, str], ...] = ()  # of those calls, before the user's parts

    @property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


@dataclass(frozen=True)
class Completion:
    text: str
    outcome: Outcome = "ok"
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0  # thinking included
    reasoning: str = ""  # thinking that the service returned apart from the text
    served_by: str = ""  # the service's own name for the model, often with a version
    cached: bool = False  # read from disk, so its tokens were not paid for again
    cached_tokens: int = 0  # of the input, that the service read from its prompt cache
    calls: tuple[ToolCall, ...] = ()


class NoToolsError(Exception):
    """The model, or its server, takes no tools."""


class ChatModel(Protocol):
    name: str

    def ask(self, messages: Sequence[Message], *, schema: Schema | None = None) -> Completion:
        """Wait for the reply, held to a JSON schema if one is given. Threads may call it at once.

        If the last message is the assistant's, the reply carries on from it, without repeating it.

        A request that fails is an outcome. A mistake that every request would repeat, such as a
        wrong key or model name, raises SceneBenchError.
        """
        ...


@runtime_checkable
class ToolModel(Protocol):
    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        """As `ChatModel.ask`, and the reply may call the tools. Raises NoToolsError."""
        ...


def encode(rgb: NDArray[np.uint8], *, lossless: bool = False) -> Picture:
    """Encode an image, [H, W, 3], as a JPEG, or as a PNG for diagrams and maps."""
    file = io.BytesIO()
    if lossless:
        Image.fromarray(rgb).save(file, "PNG")
        return Picture(file.getvalue(), "image/png")
    Image.fromarray(rgb).save(file, "JPEG", quality=_JPEG_QUALITY)
    return Picture(file.getvalue())


def decode(picture: Picture) -> Image.Image:
    """Return a picture as an RGB image."""
    return as_displayed(Image.open(io.BytesIO(picture.data)))


def as_displayed(image: Image.Image) -> Image.Image:
    """Return an image as a viewer shows it: upright, in 8-bit RGB, with transparency on white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def shrink(picture: Picture, longest_side: int) -> Picture:
    if max(Image.open(io.BytesIO(picture.data)).size) <= longest_side:
        return picture
    image = decode(picture)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    shrunk = encode(np.asarray(image), lossless=picture.media_type == "image/png")
    return replace(picture, data=shrunk.data, media_type=shrunk.media_type)


def object_schema(**properties: Schema) -> dict[str, Any]:
    """Return the JSON schema of an object with exactly these properties, in this order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def read_object(text: str) -> dict[str, Any] | None:
    """Return the last whole JSON object in a reply, past any thinking, prose or code fence.

    Some servers ignore a schema, so check the fields before using them.
    """
    text = without_thinking(text)
    found, position = None, 0
    for _ in range(_MOST_TRIES):
        start = _OBJECT_STARTS.search(text, position)
        if start is None:
            break
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # Past the fault, so that a part of a broken object is not taken for the whole.
            position = max(error.pos, start.start() + 1)
        except (RecursionError, ValueError):
            break
    return found
