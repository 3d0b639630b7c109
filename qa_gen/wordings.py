"""The wordings of the questions about objects and rooms. All of a type's mean the same.

{a}, {b} and {c} are noun phrases. The audit reads questions back by these forms.
"""

from itertools import product


def _each(*parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return every way to say one of each part in turn."""
    return tuple(map(" ".join, product(*parts)))


_STILL = ("The picture is one frame of the video.", "The picture is a still from the video.")
_GAP = "between their closest points"
_SIDE = "(length, width or height)"
_TURNS = ("Which way do you turn each time?", "What are your turns, in order?")
_WAYS = ("Is {c} {ways}?", "Where is {c}: {ways}?")
_QUADRANTS = "front-left, front-right, back-left or back-right"

WAYS = {
    2: "to your left or to your right",
    3: "to your left, to your right or behind you",
    4: f"to your {_QUADRANTS}",
}
BEHIND = " Behind means that you would have to turn at least 135 degrees to face it."

WORDINGS: dict[str, tuple[str, ...]] = {
    "existence": (
        "Is there {a}?",
        "Can you see {a} in the video?",
        "Is there {a} anywhere in the video?",
        "Does the video show {a}?",
        "Does {a} appear in the video?",
        "Does this place have {a}?",
        "Would you find {a} here?",
        "Is {a} visible at any point?",
    ),
    "object_count": (
        "How many {a} do you see?",
        "How many {a} can you find?",
        "Count the different {a}. How many does the video show?",
        "How many {a} can be seen?",
        "Count the {a}. How many are there?",
        "What is the number of {a}?",
        "What is the total number of {a}?",
        "Counting each once, what is the number of {a}?",
    ),
    "object_size": (
        f"What is the longest dimension {_SIDE} of {{a}}, in centimetres?",
        f"How many centimetres does {{a}} measure along its longest side {_SIDE}?",
        f"In centimetres, how long is the longest side {_SIDE} of {{a}}?",
        f"Estimate the longest dimension {_SIDE} of {{a}}, in centimetres.",
        f"You measure {{a}} along its longest side {_SIDE}. How many centimetres do you get?",
        f"How big is {{a}}? Give its longest dimension {_SIDE} in centimetres.",
        f"Look at {{a}}. What is its longest dimension {_SIDE}, in centimetres?",
        f"Give the longest side {_SIDE} of {{a}}, in centimetres.",
    ),
    "absolute_distance": (
        f"How far is {{a}} from {{b}}, {_GAP}, in metres?",
        f"Measured {_GAP}, how many metres separate {{a}} and {{b}}?",
        f"What is the straight-line distance from {{a}} to {{b}}, {_GAP}, in metres?",
        f"In metres, how far apart are {{a}} and {{b}}, {_GAP}?",
        f"Estimate the distance from {{a}} to {{b}}, {_GAP}, in metres.",
        "How many metres long is the shortest straight line from {a} to {b}?",
        f"Ignoring anything in the way, how many metres is {{a}} from {{b}}, {_GAP}?",
        "At their closest, how many metres apart are {a} and {b}?",
    ),
    "relative_distance": (
        "Which of these is closest to {a}, measuring between closest points?",
        "Measured between closest points, which of these is nearest to {a}?",
        "In a straight line between closest points, which of these is nearest to {a}?",
        "Ignoring walls and furniture, which of these comes closest to {a}?",
        "Which of these comes nearest to {a}, in a straight line?",
        "Find {a}. In a straight line, which of these comes closest to it?",
        "Pick the one that comes nearest to {a}, whatever is in between.",
        "As the crow flies, which of these comes closest to {a}?",
    ),
    "relative_direction": _each(
        (
            "You are standing by {a} and facing {b}.",
            "Stand by {a} and turn towards {b}.",
            "Imagine that you are at {a}, looking towards {b}.",
            "From beside {a}, you face in the direction of {b}.",
        ),
        _WAYS,
    ),
    "room_size": (
        "What is the floor area of {a}, in square metres?",
        "In square metres, how large is {a}?",
        "How many square metres of floor does {a} have?",
        "Estimate the area of {a}, in square metres.",
        "Wall to wall, how many square metres is {a}?",
        "How many square metres of carpet would cover all of {a}?",
        "How big is {a}? Give its floor area in square metres.",
        "Counting the floor under the furniture, how many square metres is {a}?",
    ),
    "which_room": (
        "In which room is {a}?",
        "Which room holds {a}?",
        "Where is {a}?",
        "Which room would you go to for {a}?",
        "In which of these rooms does the video show {a}?",
        "You are looking for {a}. Which room is it in?",
        "Where would you find {a}?",
        "Which of these rooms has {a}?",
    ),
    "room_connection": (
        "Does {a} open directly into {b}?",
        "Can you walk from {a} to {b} without entering another room?",
        "Is there a doorway between {a} and {b}?",
        "Does a doorway lead straight from {a} into {b}?",
        "Are {a} and {b} joined by a doorway?",
        "Do {a} and {b} share a doorway?",
        "Can you step directly from {a} into {b}?",
        "Is {a} directly connected to {b}?",
    ),
    "route_planning": _each(
        (
            "You stand by {a}, facing {b}, and want to reach {c}.",
            "Starting by {a} and facing {b}, you set off for {c}.",
        ),
        (
            "You take the shortest way, turning at the start and in each doorway and going "
            "straight in between, as if no furniture were there.",
            "Ignoring furniture, you go the shortest way in straight lines, with one turn at the "
            "start and one in each doorway.",
        ),
        _TURNS,
    ),
    "route_by_landmark": _each(
        ("You stand by {a}, facing {b}.", "You start by {a} and face {b}."),
        (
            "You turn and walk straight to {c}, then turn and walk straight to {d}.",
            "You turn and head straight for {c}, and there turn and head straight for {d}.",
        ),
        _TURNS,
    ),
    "appearance_order": (
        "In what order do these first appear in the video: {a}; {b}; {c}; {d}?",
        "Put these in the order in which the video first shows them: {a}; {b}; {c}; {d}.",
        "In which order do these first come into view: {a}; {b}; {c}; {d}?",
        "What is the order of first appearance of these: {a}; {b}; {c}; {d}?",
        "From earliest to latest, when is each of these first seen: {a}; {b}; {c}; {d}?",
        "Sort these by when the camera first sees them: {a}; {b}; {c}; {d}.",
        "Watching from the start, in what order do you first see these: {a}; {b}; {c}; {d}?",
        "In which order does the camera first come across these: {a}; {b}; {c}; {d}?",
    ),
    "camera_object_distance": _each(
        _STILL,
        (
            "How far is the nearest point of {a} from where it was taken, in metres?",
            "In a straight line, how many metres is its camera from the nearest point of {a}?",
            "From where it was taken, how many metres away is the nearest point of {a}?",
            "Ignoring any walls, how far from its camera is the nearest point of {a}, in metres?",
        ),
    ),
    "camera_object_direction": _each(
        _STILL,
        (
            "You stand and face as its camera does. Where is {a}?",
            "In which direction from its camera is {a}?",
            "Facing as in the picture, which way is {a}?",
            "For the person who took it, where is {a}?",
        ),
    ),
    "viewpoint": _each(
        _STILL,
        (
            "Someone stands by {a} and faces the camera. For them, where is {b}?",
            "A friend is at {a}, looking at the camera. From their point of view, where is {b}?",
            "A person by {a} turns to face the camera. Which way is {b} for them?",
            "Put yourself at {a}, facing whoever took the picture. Where is {b} for you?",
        ),
    ),
    "pointing": _each(
        (
            "In the still that follows the video, point at {a}.",
            "Where does the still from the video show {a}?",
            "Give a point of the still that is on {a}.",
            "The still is one frame of the video. Find {a}, and point at it.",
        ),
        (
            "x runs from 0 at the left to 1000 at the right, and y from 0 at the top to 1000.",
            "The top left is (0, 0) and the bottom right is (1000, 1000).",
        ),
    ),
    "fit": _each(
        (
            "Suppose that nothing else stood between {b} and {c}.",
            "You clear the floor between {b} and {c}.",
        ),
        (
            "Would {a} fit there lengthwise, with an end towards each?",
            "Is the gap more than the length of {a}?",
            "Would the longer side of {a} fit in that gap?",
            "Turned lengthways, would {a} go between them?",
        ),
    ),
    "reach": _each(
        (
            "A toddler can reach {limit} m above the floor, and cannot climb.",
            "Standing on the floor, a small child can reach no higher than {limit} m.",
        ),
        (
            "Could they touch {a}?",
            "Is any part of {a} low enough for them?",
            "Is {a} within their reach?",
            "Can they get a hand on {a}?",
        ),
    ),
    "what_changed": _each(
        (
            "The first half of the pictures are from one video of a home, the rest from another.",
            "The pictures are from two videos of one home: first those of one, then of the other.",
        ),
        (
            "What changed between the two for {a}?",
            "Which of them shows {a}, and where?",
            "Compare the two. What is true of {a}?",
            "What has become of {a} from the first to the second?",
        ),
    ),
}


def _beside_marks(wording: str) -> str:
    return wording.replace("The picture", "The last unmarked picture").replace(
        " the picture", " that picture"
    )


WITH_MARKS = {
    name: tuple(map(_beside_marks, wordings))
    for name, wordings in WORDINGS.items()
    if wordings[0].startswith(_STILL)
}
"""For a question whose still is followed by marked pictures."""

CHANGES = {
    "removed": "it is only in the first",
    "added": "it is only in the second",
    "moved": "it is in both, in different places",
    "same": "it is in both, in the same place",
}

# A reasoning question is a situation, a start, one step or two, and what is asked at the end.
STARTS = ("You are by {a}.", "Start at {a}.", "Go and stand by {a}.")
STEPS = (
    "Of the {things} {scope}, go to the one {pick}.",
    "Among the {things} {scope}, find the one {pick}, and go there.",
    "Look at the {things} {scope}, and walk over to the one {pick}.",
)
SCOPES = {"room": "in this room", "all": "in the whole place"}
PICKS = {
    "nearest": "that is nearest to you in a straight line",
    "farthest": "that is furthest from you in a straight line",
    "highest": "that is highest off the floor",
    "lowest": "that is lowest",
    "largest": "that is largest",
    "smallest": "that is smallest",
}
ENDINGS = {
    "color": ("What colour is it?", "What is its colour?"),
    "depicts": ("What does it show?", "What is pictured on it?"),
    "text": ("What does it say?", "What is written on it?"),
    "holder": ("What does it stand on?", "What is it resting on?"),
    "room": ("Which room is it in?", "In which room do you end up?"),
    "which": ("Which one is it?", "Which have you come to?"),
    "count": (
        "How many {things} are there in the room that you are now in?",
        "In the room where you now stand, how many {things} are there?",
    ),
}
