"""The choices a user has. This module imports nothing heavy, because --help reads it."""

from typing import Literal

Backend = Literal["auto", "cpu", "cuda"]
"""`auto` is gsplat where it really works, and otherwise the CPU."""

Quality = Literal["fast", "exact"]
"""`exact` is gsplat's maths. On the CPU, `fast` finishes a pixel once it is nearly opaque."""

Background = Literal["sky", "black"]
"""What shows where the splat has nothing."""

NEAR = 0.01
"""gsplat's near plane, in the splat file's units."""
