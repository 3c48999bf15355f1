"""Runs the pipeline over files: replay, annotation and the benchmark."""
