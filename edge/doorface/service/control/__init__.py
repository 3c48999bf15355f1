"""Lets commands on the same machine ask the running service, since a camera opens only once."""
