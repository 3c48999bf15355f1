"""From a folder of videos and photos to each resident's manifold."""
