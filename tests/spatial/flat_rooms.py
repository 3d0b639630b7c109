"""Rooms cut from the sample flat, and what is known about it."""

import numpy as np

from scenebench.core.geometry import normalized

# Fitted to the floor, which rises by 0.2 m from the living room to the west bedroom.
UP = normalized([0.013, -0.001, 1.0])
FLOOR = -0.62  # along UP
PLAN_AXES = np.array([[0.228, 0.974, 0.0], [-0.974, 0.228, 0.0]])  # along the walls

# Bounds along the two plan axes, read off a plot of the centres. Each takes in the room's walls.
ROOMS = {
    "living room": (-6.7, 0.2, -9.0, 3.0),
    "dining end": (-6.7, 0.0, -9.0, -4.0),
    "hall": (-15.2, -8.5, -4.8, -0.2),
    "kitchen": (-20.2, -15.0, -4.7, -0.2),
    "kitchen slice": (-19.0, -16.3, -4.7, -0.2),
    "kitchen corner": (-19.6, -17.0, -4.7, -2.0),
    "back room": (-23.3, -19.9, -4.2, -1.0),
    "corridor": (-10.1, -8.2, -2.2, 5.9),
    "study": (-15.3, -11.6, 2.7, 6.1),
    "bedroom 1": (-15.3, -10.5, 6.3, 10.8),
    "bedroom 2": (-4.4, 0.7, 3.0, 8.7),
    "bedroom 3": (-15.3, -11.4, -0.4, 3.0),
    "bathroom 1": (-10.8, -7.5, 7.7, 10.9),
    "bathroom 2": (-7.7, -4.0, 7.0, 10.7),
    "bathroom 3": (-11.9, -9.7, 1.4, 4.9),
    "landing": (-15.3, -7.3, -8.0, -4.8),
}


def cut_room(flat, name):
    u0, u1, v0, v1 = ROOMS[name]
    u, v = PLAN_AXES @ flat.means.T
    return flat[(u0 < u) & (u < u1) & (v0 < v) & (v < v1)]


def without_ceiling(flat):
    return flat[flat.means @ UP < FLOOR + 2.3]
