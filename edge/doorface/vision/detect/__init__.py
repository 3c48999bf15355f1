"""Finding faces in one frame."""
