"""From a face in a frame to a score for each resident."""
