"""Measures a bundle on labelled visits."""
