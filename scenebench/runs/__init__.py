"""Putting questions to an agent, scene by scene, so that nothing finished is ever lost."""
