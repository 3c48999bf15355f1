"""The link between a site and a door: its messages, and the door's end of it."""
