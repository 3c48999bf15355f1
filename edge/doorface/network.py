"""Runs an ONNX graph."""

import onnxruntime

from doorface.arrays import Floats


class Network:
    """A graph with one input, on one thread, since onnxruntime's idle workers spin."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # It would print the errors that it also raises.
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=0
        )
        self._input_name = self._session.get_inputs()[0].name

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        return list(self._session.run(outputs, {self._input_name: batch}))
