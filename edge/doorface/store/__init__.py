"""What a door keeps on its disk: bundles, revocations, history, sightings and clips. See `docs/reference/bundle.md`."""
