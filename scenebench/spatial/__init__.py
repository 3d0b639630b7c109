"""Up, scale, storeys, free space, rooms and hierarchy, from geometry."""
