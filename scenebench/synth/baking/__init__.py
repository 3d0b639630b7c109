"""From painted surfaces to lit Gaussians."""
