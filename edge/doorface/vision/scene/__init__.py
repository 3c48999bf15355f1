"""What a fixed camera sees when nobody is there, and how the present picture differs from it."""
