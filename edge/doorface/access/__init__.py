"""Who may enter: the log of decisions, and what follows from it. No I/O; the door and the site both use it."""
