"""What a running door keeps of its visits: rows in the history, and sightings."""
