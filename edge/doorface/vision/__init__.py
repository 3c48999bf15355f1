"""Pictures in, events out, with no I/O, threads or clock."""
