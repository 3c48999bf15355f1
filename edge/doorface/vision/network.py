"""Runs an ONNX graph."""

import importlib
import logging
from pathlib import Path
from typing import Any

from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Floats

CPU = "CPUExecutionProvider"
# TensorRT compiles for minutes at each start, so it serves only where CUDA is absent.
ACCELERATORS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")
JETSON_RELEASE = Path("/etc/nv_tegra_release")
CORES = Path("/sys/devices/system/cpu")

log = logging.getLogger(__name__)


def load_onnxruntime() -> Any:
    """Imports it, except on a Jetson with cores switched off, where that would abort the process."""
    if JETSON_RELEASE.exists():
        online, present = ((CORES / name).read_text().strip() for name in ("online", "present"))
        if online != present:
            raise DoorfaceError(
                f"onnxruntime needs every CPU core, and only {online} of {present} are on; choose a power mode with"
                " all of them, such as MAXN: find its ID in /etc/nvpmodel.conf, run `sudo nvpmodel -m ID`, and reboot"
            )
    return importlib.import_module("onnxruntime")


def offered_accelerator() -> str | None:
    """The GPU provider that the installed onnxruntime was built with."""
    return next((name for name in ACCELERATORS if name in load_onnxruntime().get_available_providers()), None)


class Network:
    """A graph with one input, on one thread, since onnxruntime's idle workers spin."""

    def __init__(self, graph: bytes, accelerated: bool = False) -> None:
        accelerator = offered_accelerator() if accelerated else None
        try:
            self._session = _session(graph, [accelerator, CPU] if accelerator else [CPU])
        except Exception as error:  # onnxruntime's errors share no base class.
            if not accelerator:
                raise
            # A JetPack upgrade can part the wheel from its CUDA, and the door must still answer.
            self._session = _session(graph, [CPU])
            log.warning("%s does not start, so the CPU serves: %s", accelerator, error)
        # The session keeps a copy of the graph only for its fallback, and SFace's is up to 38 MB.
        self._session._model_bytes = None
        self._input_name = self._session.get_inputs()[0].name

    @property
    def provider(self) -> str:
        """The one in use. onnxruntime silently drops a provider whose libraries are missing."""
        return str(self._session.get_providers()[0])

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        return list(self._session.run(outputs, {self._input_name: batch}))


def _session(graph: bytes, providers: list[str]) -> Any:
    onnxruntime = load_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # It would print the errors that it also raises.
    return onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=0)
