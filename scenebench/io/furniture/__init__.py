"""Libraries of furniture: Sweet Home 3D's files, and meshes with a table."""
