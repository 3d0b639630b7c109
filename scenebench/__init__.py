"""From a Gaussian splat to a video question benchmark."""
