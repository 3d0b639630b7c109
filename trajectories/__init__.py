"""Occupancy becomes waypoints, a route, a smooth curve and cameras."""
