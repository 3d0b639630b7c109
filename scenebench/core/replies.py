"""What a model has settled on in a reply. Scoring, judging and agents' actions all read it here."""

import re

_TAG_NAME = "(?:seed:)?(?:think|thinking|thought|reasoning)"
# How each family opens and closes its thinking, where a server leaves that in the text.
_THINKING = {
    f"<{_TAG_NAME}>": f"</{_TAG_NAME}>",
    "◁think▷": "◁/think▷",  # Kimi
    r"\[THINK\]": r"\[/THINK\]",  # Mistral
    r"<\|begin_of_thought\|>": r"<\|end_of_thought\|>",
    r"<\|START_THINKING\|>": r"<\|END_THINKING\|>",  # Cohere
    r"<\|channel>thought": r"<channel\|>",  # Gemma
    "<unused94>": "<unused95>",  # MedGemma
    # gpt-oss, with its special tokens and without
    r"<\|channel\|>analysis<\|message\|>": r"<\|channel\|>final<\|message\|>|assistantfinal",
    "Here are my reasoning steps:": r"\[BEGIN FINAL RESPONSE\]",  # Apriel
    "Here is my thought process:": "Here is my response:",  # Granite
}
_MARK = re.compile(
    f"(?=[ah<◁\\[])(?:({'|'.join(_THINKING)})|{'|'.join(_THINKING.values())})", re.IGNORECASE
)
# Prose may use these words and go straight on to its answer, with nothing to close them.
_IN_PROSE = re.compile("Here (?:is|are) my", re.IGNORECASE)
_BOX_MARKS = {"<|begin_of_box|>": "<answer>", "<|end_of_box|>": "</answer>"}  # GLM

_LONGEST = 6000  # characters read from each end of a reply; a model that loops writes far more
_SPECIAL_TOKEN = re.compile(r"</?s>|<\|\w+\|>|<(?:end_of_\w+|eos|pad)>|\[END FINAL RESPONSE\]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_ODD_SPACE = re.compile("[\xa0\u2009\u202f]")
_TAG = re.compile(r"<(?:final_)?answer>(.*?)(?:</(?:final_)?answer>|(?=<answer>)|$)", re.I | re.S)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")


def without_thinking(text: str) -> str:
    """Return a reply without its thinking, which a template may open and a limit may cut short."""
    kept, start, opening = "", 0, None
    for mark in _MARK.finditer(text):
        if mark[1]:
            opening = opening or mark
        else:
            kept = kept + text[start : opening.start()] if opening else ""
            start, opening = mark.end(), None
    end = opening.start() if opening and not _IN_PROSE.match(opening[0]) else None
    # What follows the thinking is the answer. What precedes it counts only where nothing does.
    return text[start:end].strip() or kept.strip()


def is_mark(token: str) -> bool:
    """Return whether a tokeniser's special token marks thinking or an answer, and so must stay."""
    return token in _BOX_MARKS or _MARK.search(f"{token}thought") is not None


def visible(reply: str) -> str:
    """Return the reply without its thinking and its tokeniser's marks."""
    reply = without_thinking(reply)
    if "<" in reply or "[" in reply:
        for mark, tag in _BOX_MARKS.items():
            reply = reply.replace(mark, tag)
        reply = _SPECIAL_TOKEN.sub("", reply)
    if "\x1b" in reply or not reply.isascii():
        reply = _ODD_SPACE.sub(" ", _COLOUR_CODE.sub("", reply))
    if len(reply) > 2 * _LONGEST:
        reply = f"{reply[:_LONGEST]}\n{reply[-_LONGEST:]}"
    return reply.strip()


def boxed(text: str) -> list[str]:
    """Return what a `visible` reply sets apart in tags or boxes, in order."""
    found = _TAG.findall(text) if "<" in text else []
    return found or (_BOX.findall(text) if "\\" in text else [])


def unboxed(text: str) -> str:
    """Return a `visible` reply with each tag or box replaced by its contents and a line end."""
    return _BOX.sub(r"\1\n", _TAG.sub(r"\1\n", text))
