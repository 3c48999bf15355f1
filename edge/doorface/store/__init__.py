"""What a door keeps on its disk: bundles, marks of removal, sightings and clips. See `docs/bundle.md`."""
