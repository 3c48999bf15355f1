"""Gets the two pretrained networks, from the hub or a folder, and checks that they are the expected bytes."""

import hashlib
import logging
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, resources
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing

MAX_BYTES = 100 * 2**20


class WeightsUnavailableError(DoorfaceError):
    pass


@dataclass(frozen=True)
class Published:
    repository: str
    filename: str
    sha256: str
    converter: str
    """The function in portable.py. It is imported only when needed, since onnx is slow to import."""


NETWORKS = {
    "yunet.onnx": Published(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        "portable_yunet",
    ),
    "sface.onnx": Published(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        "portable_sface",
    ),
}


def pretrained_models(folder: Path | None) -> dict[str, bytes]:
    """Portable graphs, by their names in a bundle."""
    return {name: _portable(network, published(network, folder)) for name, network in NETWORKS.items()}


def published(network: Published, folder: Path | None) -> bytes:
    return _verified(network, folder / network.filename if folder else _download(network))


def _portable(network: Published, content: bytes) -> bytes:
    """The converted graph. It is cached, since converting takes longer than the rest of a rebuild."""
    converter = resources.files("doorface_trainer.networks").joinpath("portable.py").read_bytes()
    recipe = hashlib.sha256(network.sha256.encode() + converter).digest()

    def header(graph: bytes) -> bytes:
        return recipe + zlib.crc32(graph).to_bytes(4, "big")

    cached = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doorface-models" / network.filename
    with suppress(OSError), cached.open("rb") as file:
        found, graph = file.read(len(header(b""))), file.read()
        if found == header(graph):
            return graph
    graph = bytes(getattr(import_module("doorface_trainer.networks.portable"), network.converter)(content))
    with suppress(OSError, DoorfaceError):
        cached.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(cached) as draft:
            draft.write_bytes(header(graph) + graph)
    return graph


def _download(network: Published) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow to import

    # The hash pins the content, so a cached copy needs no word with the hub.
    cached = try_to_load_from_cache(network.repository, network.filename)
    if isinstance(cached, str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(network.repository, network.filename))
    except Exception as error:  # Its errors come from whichever HTTP library this version uses.
        raise WeightsUnavailableError(
            f"cannot download {network.filename} from huggingface.co/{network.repository};"
            " check the internet connection; or pass --weights DIR with both networks,"
            " or use --profile classic, which needs no download"
        ) from error


def _verified(network: Published, path: Path) -> bytes:
    remedy = (
        f"get {network.filename} from huggingface.co/{network.repository} for --weights DIR, or use --profile classic"
    )
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise DoorfaceError(f"cannot read the weights {path}: {error.strerror}; {remedy}") from error
    if hashlib.sha256(content).hexdigest() != network.sha256:
        raise DoorfaceError(f"wrong weights: {path} does not have the expected SHA-256 hash; {remedy}")
    return content
