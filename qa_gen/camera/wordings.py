"""Each camera question's wordings. All of a type's mean the same."""

_TWO_VIEWS = (
    "The picture shows two views of one place.",
    "These two numbered views are of the same scene.",
)
_ONE_VIEW = (
    "Each mark in the picture is on the surface at the centre of its ring.",
    "The centre of each lettered ring is a point on a surface.",
)
_FOUR_VIEWS = (
    "These four views are from one short walk, and view 1 came first.",
    "The picture shuffles four views from one short walk, which begins at view 1.",
)

_WALK = (
    "These four views are from one walk, in the order of their numbers.",
    "The camera passed these four views in turn, from 1 to 4.",
)
_RETURN = (
    "Views 1 to 3 are from earlier in a walk, and view 4 is where you are now.",
    "View 4 was taken later in the same walk than views 1, 2 and 3.",
)

_FORMS = {
    "place_direction": (
        _WALK,
        (
            "You stand and face as in view 4. Which way is the place where view 1 was taken?",
            "From the camera of view 4, in which direction is the start of the walk?",
            "Facing as in view 4, where is the spot from which view 1 was taken?",
            "You have arrived at view 4. Which way would you point to where you were in view 1?",
        ),
    ),
    "distance_walked": (
        _WALK,
        (
            "How many metres did the camera travel from the first to the last?",
            "How long is its path from view 1 through views 2 and 3 to view 4, in metres?",
            "In metres, how far did the camera go in all?",
            "What distance was walked from view 1 to view 4, in metres?",
        ),
    ),
    "route_map": (
        _WALK,
        (
            "The maps join the four places, seen from above. Which is right?",
            "Which of the maps, drawn from above, shows where the four were taken?",
            "Seen from above, which map shows the camera's route?",
            "Each map is a view from above, with a dot for each camera. Which one fits?",
        ),
    ),
    "been_here": (
        _RETURN,
        (
            "Was any of the three taken within a step of view 4, whichever way it faces?",
            "Has the camera been here before: is one of them from the same spot, to within a step?",
            "Facing aside, does the camera stand within a step of where it stood for one of them?",
            "Is view 4 taken from the same spot as an earlier one, give or take a step?",
        ),
    ),
    "camera_turn": (
        _TWO_VIEWS,
        (
            "How must the camera turn to go from facing as in view 1 to facing as in view 2?",
            "Compared with view 1, which way does the camera face in view 2? Ignore where it is.",
            "Seen from above, how does the camera's heading change from view 1 to view 2?",
            "You face as in view 1. How do you turn, on the spot, to face as view 2 does?",
        ),
    ),
    "camera_move": (
        _TWO_VIEWS,
        (
            "You stand and face as in view 1. Where was view 2 taken from?",
            "Facing as in view 1, which way must the camera mainly move to where view 2 was taken?",
            "For someone who stands and faces as in view 1, where is the camera of view 2?",
            "Ignore any turning. As seen from view 1, where does the camera stand for view 2?",
        ),
    ),
    "camera_distance": (
        _TWO_VIEWS,
        (
            "How far apart, in metres, are the places from which they were taken?",
            "In a straight line, how many metres is the camera of view 2 from that of view 1?",
            "What is the straight-line distance between the two cameras, in metres?",
            "How many metres must the camera move, directly, to get from view 1 to view 2?",
        ),
    ),
    "point_direction": (
        _TWO_VIEWS,
        (
            "Point X is ringed in view 1. You stand and face as in view 2. Where is X?",
            "View 2 does not show point X, which is ringed in view 1. Which way is X from there?",
            "For someone who stands and faces as in view 2, where is the point X of view 1?",
            "From the camera of view 2, in which direction is the point marked X in view 1?",
        ),
    ),
    "same_point": (
        _TWO_VIEWS,
        (
            "Which mark in view 2 is on the same spot as X in view 1?",
            "Point X is ringed in view 1. Which ring in view 2 is on that very point?",
            "Where does view 2 show the surface point that is marked X in view 1?",
            "Which of the lettered points in view 2 is the point X of view 1?",
        ),
    ),
    "nearer_point": (
        _ONE_VIEW,
        (
            "Which marked point is nearest to the camera?",
            "Which of the points is the shortest distance from the camera?",
            "In a straight line from the camera, which point is closest?",
            "Which point is least far from where the picture was taken?",
        ),
    ),
    "higher_point": (
        _ONE_VIEW,
        (
            "Which marked point is highest in the real scene?",
            "In the scene, and not in the picture, which of the points is highest?",
            "Which point has the greatest real height?",
            "If you measured each point's true height, which would be highest?",
        ),
    ),
    "point_distance": (
        _ONE_VIEW,
        (
            "How far apart are points A and B in the real scene, in metres?",
            "What is the straight-line distance from A to B, in metres?",
            "How many metres long is a straight line between A and B in the scene?",
            "How far is point B from point A, in metres?",
        ),
    ),
    "frame_order": (
        _FOUR_VIEWS,
        (
            "In what order were they taken?",
            "Which order puts them as the camera passed them?",
            "What is their order in time?",
            "In which order does the camera go through them?",
        ),
    ),
}

WORDINGS = {
    name: [f"{opening} {request}" for opening in openings for request in requests]
    for name, (openings, requests) in _FORMS.items()
}
