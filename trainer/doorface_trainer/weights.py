"""Gets the two pretrained networks, from the hub or a folder, and checks that they are the expected bytes."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from doorface.errors import DoorfaceError
from doorface_trainer.portable import portable_sface, portable_yunet

MAX_BYTES = 100 * 2**20


class WeightsUnavailableError(DoorfaceError):
    pass


@dataclass(frozen=True)
class Published:
    repository: str
    filename: str
    sha256: str
    make_portable: Callable[[bytes], bytes]


NETWORKS = {
    "yunet.onnx": Published(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        portable_yunet,
    ),
    "sface.onnx": Published(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        portable_sface,
    ),
}


def pretrained_models(folder: Path | None) -> dict[str, bytes]:
    """Portable graphs, by their names in a bundle."""
    return {name: network.make_portable(published(network, folder)) for name, network in NETWORKS.items()}


def published(network: Published, folder: Path | None) -> bytes:
    return _verified(network, folder / network.filename if folder else _download(network))


def _download(network: Published) -> Path:
    # The hash pins the content, so a cached copy needs no word with the hub.
    cached = try_to_load_from_cache(network.repository, network.filename)
    if isinstance(cached, str):
        return Path(cached)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(network.repository, network.filename))
    except Exception as error:  # Its errors come from whichever HTTP library this version uses.
        raise WeightsUnavailableError(
            f"cannot download {network.filename} from huggingface.co/{network.repository} ({type(error).__name__});"
            " pass --weights DIR with both networks, or use --profile classic, which needs no download"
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
