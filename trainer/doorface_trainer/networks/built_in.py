"""The models that need no download."""

from pathlib import Path

import cv2.data

from doorface.errors import DoorfaceError

_PACKAGED = Path(__file__).parents[1] / "models"
# An editable install runs from the checkout, where the folder lies at the top.
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "models"
CASCADE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"
FITTED = ("aam.npz", "population.npz", "detector.onnx", "screen.npz", "pose.onnx", "metric.npz")


def classic_models(own: Path | None = None) -> dict[str, bytes]:
    """By their names in a bundle. Whatever `doorface-train fit` left in `own` replaces the built-in one."""
    if own and not any((own / name).is_file() for name in FITTED):
        raise DoorfaceError(f"{own} holds none of the models that `doorface-train fit` writes ({', '.join(FITTED)})")
    paths = {name: folder / name for folder in (FOLDER, own) for name in FITTED if folder and (folder / name).is_file()}
    return {name: path.read_bytes() for name, path in (paths | {"cascade.xml": CASCADE}).items()}
