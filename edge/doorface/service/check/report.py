"""Runs the checks in turn."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from doorface.errors import DoorfaceError
from doorface.service.check.broker import check_broker
from doorface.service.check.camera import check_camera
from doorface.service.check.clock import check_clock
from doorface.service.check.finding import Finding, Level, ending_in_failure
from doorface.service.check.pin import check_pin
from doorface.service.check.runtime import check_runtime
from doorface.service.check.warnings import config_warnings
from doorface.service.config import load_settings
from doorface.service.run import open_loader
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader


def run_checks(config: Path | None, given: Mapping[str, Any], picture: Path | None) -> Iterator[tuple[str, Finding]]:
    """Each finding with the part that it concerns, as soon as it is known."""
    if picture and picture.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise DoorfaceError(f"cannot write the picture {picture}: its name must end in .jpg or .png")
    # The log's messages would only repeat the findings.
    logging.getLogger("doorface").setLevel(logging.ERROR)
    try:
        settings = load_settings(config, given)
        door = settings.door
    except DoorfaceError as error:
        yield "config", Finding(Level.FAILURE, str(error))
        return
    yield "config", Finding(Level.OK, f"{config or 'the command line'}; this door is '{door}'")
    loader, findings = _check_bundle(settings)
    loaded = loader.current if loader else None
    parts: dict[str, Iterable[Finding]] = {
        "config": config_warnings(settings),
        "runtime": check_runtime(),
        "bundle": findings,
        "camera": check_camera(settings, loaded, picture),
        "pin": check_pin(settings),
        "broker": check_broker(settings),
        "clock": check_clock(not loader or bool(loader.now())),
    }
    yield from ((part, finding) for part in parts for finding in ending_in_failure(parts[part]))


def _check_bundle(settings: Settings) -> tuple[BundleLoader | None, list[Finding]]:
    try:
        loader = open_loader(settings)
    except DoorfaceError as error:
        return None, [Finding(Level.FAILURE, str(error))]
    loaded = loader.poll()
    if not loaded:
        return None, [Finding(Level.FAILURE, str(loader.problem))]
    sent = loaded.sent
    summary = f"{sent.bundle} of {sent.created}: site '{sent.site}', {len(loaded.residents)} resident(s)"
    findings = [Finding(Level.OK, f"{summary}, profile {sent.profile}")]
    if loader.problem:
        findings.append(Finding(Level.WARNING, loader.problem))
    return loader, findings
