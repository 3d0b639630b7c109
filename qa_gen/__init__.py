"""Write questions about toured scenes, and audit them."""
