"""Objects' ids, boxes and masks drawn over a video."""
