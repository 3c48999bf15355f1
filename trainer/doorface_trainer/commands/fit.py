"""The `doorface-train fit` commands. Each imports its own model, since scikit-learn is slow to load."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface_trainer.commands._options import models_option, weights_option
from doorface_trainer.fit.common import Fitted
from doorface_trainer.networks.built_in import classic_models

Credits = tuple[str, ...]

log = logging.getLogger(__name__)


@click.group()
def command() -> None:
    """Fit one of the built-in models to labelled data. docs/reference/training.md gives the formats."""


def _fit_command(function: Callable[..., None]) -> Any:
    data = click.argument("data", type=PATH, nargs=-1, required=True)
    output = click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="For the model and its card.")
    seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
    credit = click.option(
        "--credit", multiple=True, metavar="TEXT", help="A source of the data and its terms, for the card."
    )
    return command.command()(data(output(seed(credit(function)))))


@_fit_command
def aam(data: tuple[Path, ...], output: Path, seed: int, credit: Credits) -> None:
    """The Active Appearance Model, from photos with 68 labelled points."""
    from doorface_trainer.fit.aam import fit_aam

    _save("Active Appearance Model", lambda: fit_aam(data, seed), data, output, credit)


@_fit_command
@models_option
def pose(data: tuple[Path, ...], output: Path, seed: int, credit: Credits, models: Path | None) -> None:
    """The AdaBoost pose score, from photos labelled with pan, tilt and a box."""
    from doorface_trainer.fit.pose import fit_pose

    _save("AdaBoost pose score", lambda: fit_pose(data, classic_models(models), seed), data, output, credit)


@_fit_command
@click.option("--backgrounds", type=PATH, metavar="DIR", required=True, help="Photos without any face.")
@models_option
def detector(
    data: tuple[Path, ...], output: Path, seed: int, credit: Credits, backgrounds: Path, models: Path | None
) -> None:
    """The ICA + SVM detector, from portraits and backgrounds."""
    from doorface_trainer.fit.detector import fit_detector

    sources = (*data, backgrounds)
    _save(
        "ICA + SVM detector",
        lambda: fit_detector(data, backgrounds, classic_models(models), seed),
        sources,
        output,
        credit,
    )


@_fit_command
@models_option
def metric(data: tuple[Path, ...], output: Path, seed: int, credit: Credits, models: Path | None) -> None:
    """The metric over Weber-faces and texture, from several portraits of each of many people."""
    from doorface_trainer.fit.metric import fit_metric

    _save("Texture metric", lambda: fit_metric(data, classic_models(models), seed), data, output, credit)


@_fit_command
@weights_option
def calibration(data: tuple[Path, ...], output: Path, seed: int, credit: Credits, weights: Path | None) -> None:
    """The centres that calibrate the learned profile's scores, from portraits of many people."""
    from doorface.vision.profiles import load_profile
    from doorface_trainer.fit.calibration import fit_calibration
    from doorface_trainer.networks.profile_models import profile_models

    def run() -> Fitted:
        return fit_calibration(data, load_profile("learned", profile_models("learned", weights)), seed)

    _save("Score calibration", run, data, output, credit)


def _save(title: str, run: Callable[[], Fitted], sources: tuple[Path, ...], output: Path, credits: Credits) -> None:
    for source in sources:
        if not source.is_dir():
            raise DoorfaceError(f"{source} does not exist or is not a folder")
    output.mkdir(parents=True, exist_ok=True)
    fitted = run()
    model = click.get_current_context().command.name
    for name, content in (fitted.files | {f"{model}.md": _card(title, fitted, credits).encode()}).items():
        with replacing(output / name) as draft:
            draft.write_bytes(content)
    log.info("%s\nWrote %s to %s", "\n".join(fitted.findings), ", ".join(fitted.files), output)


def _card(title: str, fitted: Fitted, credits: Credits) -> str:
    """The text of a model's card. It names folders without their paths, since it is published with the model."""
    context = click.get_current_context()
    words = [context.command_path, *(folder.resolve().name for folder in context.params["data"])]
    words += [
        f"--{name} {folder.resolve().name}"
        for name in ("backgrounds", "models")
        if (folder := context.params.get(name))
    ]
    words.append(f"--seed {context.params['seed']} -o {context.params['output'].resolve().name}")
    files = ", ".join(f"`{name}` ({len(content) / 1e6:.2f} MB)" for name, content in fitted.files.items())
    lines = [f"# {title}", "", f"Files: {files}", "", "```", " ".join(words), "```", "", *fitted.findings, ""]
    if credits:
        lines += ["## Data and its terms", "", *(f"- {credit}" for credit in credits), ""]
    return "\n".join(lines)
