"""Reproduces the figures in `docs/` from the research data sets. Not part of the installed package."""

import doorface  # noqa: F401  (switches onnxruntime's telemetry off)
