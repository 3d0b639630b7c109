"""LLaVA's conversations with the video mark that Qwen-VL and GeoThinker expect."""

from scenebench.export.bundle import Bundle, CardNotes
from scenebench.export.writers.llava import write_conversations


def write(bundle: Bundle) -> CardNotes:
    write_conversations(bundle, video_mark="<video>")
    return CardNotes(
        "Register a split's JSON file as `annotation_path`, with this folder as `data_path`."
    )
