"""Shortcuts that decide where and when to search. They may save work, never lose a face."""
