"""The pretrained networks, fetched and converted, and the models that need no download."""
