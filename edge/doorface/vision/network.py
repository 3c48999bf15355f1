"""Runs an ONNX graph."""

import onnxruntime

from doorface.vision.model.arrays import Floats

# TensorRT compiles for minutes at each start, so it serves only where CUDA is absent.
ACCELERATORS = ("CUDAExecutionProvider", "TensorrtExecutionProvider")


class Network:
    """A graph with one input, on one thread, since onnxruntime's idle workers spin."""

    def __init__(self, graph: bytes, accelerated: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # It would print the errors that it also raises.
        installed = onnxruntime.get_available_providers() if accelerated else []
        accelerators = [name for name in ACCELERATORS if name in installed][:1]
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=[*accelerators, "CPUExecutionProvider"], enable_fallback=0
        )
        # The session keeps a copy of the graph only for its fallback, and SFace's is 38 MB.
        self._session._model_bytes = None
        self._input_name = self._session.get_inputs()[0].name

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        return list(self._session.run(outputs, {self._input_name: batch}))
