"""The log of visits, on a door and in a site folder. See `docs/reference/history.md`."""
