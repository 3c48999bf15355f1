"""Runs the checks in turn, and prints what each finds."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface.service.check.broker import check_broker
from doorface.service.check.camera import check_camera
from doorface.service.check.clock import check_clock
from doorface.service.check.finding import Finding, Level
from doorface.service.config import load_settings
from doorface.service.run import open_loader
from doorface.service.settings import Settings
from doorface.store.loader import Loaded


def run_checks(config: Path | None, given: Mapping[str, Any], picture: Path | None) -> list[str]:
    """Returns the parts that failed."""
    if picture and picture.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise DoorfaceError(f"cannot write the picture {picture}: its name must end in .jpg or .png")
    # The findings say it all.
    logging.getLogger("doorface").setLevel(logging.ERROR)
    try:
        settings = load_settings(config, given)
        door = settings.door
    except DoorfaceError as error:
        _print("config", [Finding(Level.FAILURE, str(error))])
        return ["config"]
    _print("config", _check_config(settings, config, door))
    loaded, findings = _check_bundle(settings)
    parts = {
        "bundle": findings,
        "camera": check_camera(settings, loaded, picture),
        "broker": check_broker(settings),
        "clock": check_clock(loaded.manifest.created if loaded else None),
    }
    return [part for part, findings in parts.items() if not _print(part, findings)]


def _print(part: str, findings: Iterable[Finding]) -> bool:
    """Whether the part passed."""
    levels = set()
    for finding in _ending_in_failure(findings):
        levels.add(finding.level)
        click.echo(f"{finding.level.value:5} {part:7} {printable(finding.text)}")
    return Level.FAILURE not in levels


def _ending_in_failure(findings: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except DoorfaceError as error:
        yield Finding(Level.FAILURE, str(error))


def _check_config(settings: Settings, config: Path | None, door: str) -> Iterator[Finding]:
    yield Finding(Level.OK, f"{config or 'the command line'}; this door is '{door}'")
    if settings.test_authenticate_files:
        yield Finding(Level.WARNING, "test_authenticate_files lets a recording open the door; switch it off")


def _check_bundle(settings: Settings) -> tuple[Loaded | None, list[Finding]]:
    try:
        loader = open_loader(settings)
    except DoorfaceError as error:
        return None, [Finding(Level.FAILURE, str(error))]
    loaded = loader.poll()
    if not loaded:
        return None, [Finding(Level.FAILURE, str(loader.problem))]
    manifest = loaded.manifest
    summary = f"{manifest.id} of {manifest.created}: site '{manifest.site}', {len(loaded.residents)} resident(s)"
    findings = [Finding(Level.OK, f"{summary}, profile {manifest.profile}")]
    if loader.problem:
        findings.append(Finding(Level.WARNING, f"{loader.problem}; install the bundle again"))
    return loaded, findings
