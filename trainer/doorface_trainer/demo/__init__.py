"""Shows the product on sample faces, with no camera."""
