"""Fits the models of the `classic` profile."""
