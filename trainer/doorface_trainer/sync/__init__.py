"""Looks after doors from the workstation, over ssh and the broker. See `docs/technician.md`."""
