"""Which processor runs the recogniser."""

from collections.abc import Iterator
from importlib.resources import files

from doorface.service.check.finding import Finding, Level
from doorface.vision.network import Network, load_onnxruntime, offered_accelerator


def check_runtime() -> Iterator[Finding]:
    """Raises DoorfaceError where onnxruntime cannot be loaded."""
    name, accelerator = f"onnxruntime {load_onnxruntime().__version__}", offered_accelerator()
    # Only a session tells whether a provider starts, and the example needs no bundle.
    provider = Network((files("onnxruntime") / "datasets" / "sigmoid.onnx").read_bytes(), accelerated=True).provider
    if accelerator and provider != accelerator:
        remedy = "give scripts/install.sh --onnxruntime-wheel the build for this JetPack, and install nvidia-jetpack"
        yield Finding(Level.WARNING, f"{name} with {provider}, since {accelerator} does not start; {remedy}")
    else:
        yield Finding(Level.OK, f"{name} with {provider}")
