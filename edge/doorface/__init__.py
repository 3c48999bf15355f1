"""The device's half of doorface: camera frames in, events out."""

import os

# onnxruntime reports to Microsoft as it is imported; its own switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Our matrices are small, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# OpenCV's pool costs more CPU than it saves on pictures this small.
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
# FFmpeg's own complaints would bury the one line that names the cause.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
