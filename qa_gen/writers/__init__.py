"""What the writers know of a scene, how they name things, and what they choose to ask."""
