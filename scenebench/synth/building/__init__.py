"""The floor plan and the walls, floors and ceilings that follow from it."""
