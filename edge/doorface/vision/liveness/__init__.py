"""Shows that a recognised face is a three-dimensional head, and not a picture of one."""
