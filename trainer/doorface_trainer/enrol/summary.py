"""A build's outcome as lines for a terminal."""

from collections.abc import Iterator, Sequence

from doorface.files.names import printable
from doorface_trainer.enrol.outcome import Outcome
from doorface_trainer.enrol.verdicts import FileVerdict


def describe(outcome: Outcome) -> list[str]:
    """A line for each person, for each file that there is something to say of, and for each pair of look-alikes."""
    lines = [f"{file}: left out, since it is in nobody's folder" for file in outcome.loose_files]
    for each in outcome.enrolments:
        end = f", poses {len(each.resident.manifold.means)}" if each.resident else ", not enrolled"
        lines += _files(each.person.name, each.verdicts, end)
        lines += [f"  weak: {each.weakness}"] if each.weakness else []
    if outcome.stranger_verdicts:
        lines += _files("Marked strangers", outcome.stranger_verdicts)
    lines += [
        f"{pair.first.name} and {pair.second.name} look too alike ({pair.score:.2f}): the door may name neither"
        for pair in outcome.alike
    ]
    return [printable(line) for line in lines]


def _files(whose: str, verdicts: Sequence[FileVerdict], end: str = "") -> Iterator[str]:
    used = [verdict for verdict in verdicts if verdict.views]
    yield f"{whose}: files {len(used)}, views {sum(verdict.views for verdict in used)}{end}"
    for verdict in verdicts:
        if verdict.remark:
            yield f"  {'used' if verdict.views else 'left out'} {verdict.file}: {verdict.remark}"
