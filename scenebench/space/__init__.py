"""Up, scale, occupancy, rooms and hierarchy, from geometry alone."""
