"""The workstation's half of doorface: videos and photos in, a bundle out."""

import os

import doorface  # noqa: F401  (switches onnxruntime's telemetry off before anything can import it)

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
