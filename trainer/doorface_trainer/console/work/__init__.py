"""What the console does in the background. Nothing here knows of HTTP, and a restart loses nothing by forgetting it."""
