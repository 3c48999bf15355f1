"""Finds a camera for a door on this machine, and chooses among its streams."""
