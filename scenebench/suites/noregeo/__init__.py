"""NoReGeo: plane geometry that is seen rather than worked out."""
