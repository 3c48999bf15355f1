"""A site in one folder: its people, doors, revocations and history. See `docs/reference/site.md`."""
