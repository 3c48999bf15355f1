"""The door's end of ssh."""
