"""From a track's scores to a verdict."""
