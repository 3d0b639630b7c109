"""Q-Spatial: lengths judged from one picture."""
