"""Shapes, paints and the models that are put together from them."""
