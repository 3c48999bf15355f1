"""Builds what the site offers its doors: the folders' edits, and the log's word on everything else."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

import numpy as np

from doorface.access.entries import Assigned, Enrolled, models_id
from doorface.access.log import Log
from doorface.access.permission import CLOCK_TOLERANCE
from doorface.access.proposal import Offer
from doorface.access.state import learned_for, rules_at, state_at
from doorface.bundle.archive import bundle_zip
from doorface.bundle.manifest import Listed, Manifest, names, parse_time, sha256, with_id
from doorface.bundle.person_file import to_arrays
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.files.npz import from_npz, to_npz
from doorface.store.comparing import SAME_MARKED_FACE
from doorface.vision.model.events import Person
from doorface_trainer.enrol.outcome import Enrolment, Outcome
from doorface_trainer.enrol.pages import write_text
from doorface_trainer.enrol.people import ownerless_rules, write_name
from doorface_trainer.enrol.report import build_report
from doorface_trainer.site.building import enrol_site, id_of_models, last_sent, sent_models, site_models, site_profile
from doorface_trainer.site.edits import options_id, strangers_signature
from doorface_trainer.site.folder import Site
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.lists import read_list
from doorface_trainer.site.local_files import save
from doorface_trainer.site.members import Member, is_at_a_door, logged_faces, read_people
from doorface_trainer.site.progress import Progress
from doorface_trainer.site.recorded import NO_FILES, changing_site_record, save_person_record, site_record
from doorface_trainer.site.settings import DEFAULT_NAME, read_settings


class SiteOffer:
    """Reads the folders and enrols them. With `force`, every folder counts as edited."""

    def __init__(self, site: Site, answering: Collection[str], force: bool, progress: Progress) -> None:
        self._site, self._force = site, force
        with site.editing():
            self.log = follow_log(site)
            """The one that the folders followed when they were read."""
            people, self._record, self._settings = read_people(site, self.log), site_record(site), read_settings(site)
            self._rules = {each.person.id: each.rules for each in people.members}
            self._pictures = {each.person.id: each.pictures for each in people.members}
            self._strangers = strangers_signature(site)
        self.problems = list(people.faults.values())
        """What was left out, and why. The doors keep what they have of it."""
        self.members = self._fit_members(people.members)
        self.files: dict[str, bytes] = {}
        """What was built, by hash."""
        self._profile, models, self.outcome = self._enrol(progress)
        self._models = {name: self._keep(content) for name, content in sorted(models.items())}
        self._enrolments = {each.person.id: each for each in self.outcome.enrolments}
        self._built = {
            key: self._keep(to_npz(to_arrays(each.resident)))
            for key, each in self._enrolments.items()
            if each.resident and not _is_diminished(each)
        }
        self._marked = self._marked_file()
        self.offer = self._offer(answering)
        self._write_bundle()

    def content(self, digest: str) -> bytes | None:
        return self.files.get(digest) or self._site.files.content(digest)

    def note_logged(self, log: Log) -> None:
        """Call it once the offer is in `log` for the whole site. An edit that was held back stays an edit."""
        before = {each.person.id: each.record for each in self.members}
        with changing_site_record(self._site) as record:
            for member in read_people(self._site).members:
                key, own = member.person.id, member.record
                if not member.has_folder or key not in before:
                    continue
                is_sent = {each.file for each in log.standing(Enrolled, key)} == {self._built.get(key)}
                # With other models there is no anchor, so a face that it kept out must not count as agreed to.
                if is_sent and not (key in self._enrolments and self._enrolments[key].selection.choices):
                    own.pictures, own.face = self._pictures[key], self._built[key]
                # Unless the folder has followed a colleague's change meanwhile.
                if own.rules == before[key].rules and not member.rules_problem:
                    own.rules = rules_at(log, key, None)
                save_person_record(member.folder.path, own)
                write_name(member.folder.path, member.person.name, member.folder.path.name)
            if state_at(log, None).strangers == tuple(filter(None, [self._marked])):
                record.strangers, record.marked = self._strangers, self._marked
            if (sent := state_at(log, None).sent) and sent.models_id == self._own_models:
                record.models, record.options = self._own_models, options_id(self._settings)
        follow_log(self._site)

    def _fit_members(self, members: list[Member]) -> list[Member]:
        """Leaves out any newcomer whose dates or hours are in doubt."""
        misplaced = ownerless_rules(self._site.people)
        self.problems += [f"{each}; until then, nobody without a person.toml is added" for each in misplaced]
        self.problems += [each.rules_problem for each in members if each.rules_problem]
        return [
            each
            for each in members
            if each.logged_rules is not None or not (each.rules_problem or (misplaced and not each.rules))
        ]

    def _enrol(self, progress: Progress) -> tuple[str, Mapping[str, bytes], Outcome]:
        profile, models, sent = site_profile(self._site), site_models(self._site), last_sent(self.log)
        self._own_models = id_of_models(profile, models)
        if not sent or sent.models_id == self._own_models:
            return profile, models, self._enrol_with(profile, models, progress)
        earlier = sent_models(self._site, sent)
        # Other models in the log are a colleague's choice, unless this copy's own have changed.
        if self._force or not earlier or self._own_models != self._record.models:
            outcome = enrol_site(self._site, self.members, profile, models, progress)
            if not (stranded := self._stranded(outcome)):
                return profile, models, self._noting_problems(outcome)
            fact = f"new models would leave out {names(stranded)}, who cannot be enrolled from this folder"
            if not earlier:
                raise DoorfaceError(f"{fact}; add pictures, or remove them")
            self.problems.append(f"{fact}; the doors keep their present models")
        return sent.profile, earlier, self._enrol_with(sent.profile, earlier, progress)

    def _enrol_with(self, profile: str, models: Mapping[str, bytes], progress: Progress) -> Outcome:
        return self._noting_problems(enrol_site(self._site, self.members, profile, models, progress))

    def _noting_problems(self, outcome: Outcome) -> Outcome:
        """A folder without pictures is no fault if the doors have that person's face."""
        for each in outcome.enrolments:
            is_harmless = not each.selection.folder.sources and logged_faces(self.log, each.person.id)
            self.problems += [problem for problem in each.problems if problem not in self.problems and not is_harmless]
        self.problems += outcome.stranger_problems
        return outcome

    def _stranded(self, outcome: Outcome) -> list[Person]:
        enrolled = {each.person.id for each in outcome.residents}
        people = (each.person for each in self.members)
        return [each for each in people if each.id not in enrolled and is_at_a_door(self.log, each.id)]

    def _keep(self, content: bytes) -> str:
        self.files[digest := sha256(content)] = content
        return digest

    def _offer(self, answering: Collection[str]) -> Offer:
        people = tuple(filter(None, map(self._listed, sorted(self.members, key=lambda each: each.person.id))))
        models = self._models | ({STRANGERS: file} if (file := self._strangers_file()) else {})
        sent = last_sent(self.log)
        name = self._settings.name or (sent.site if sent else DEFAULT_NAME)
        manifest = Manifest(2, "", name, "", self._profile, models, people, self._settings.time_zone)
        unchanged = [each for each in self.members if self._is_unchanged(each)]
        seen = {
            each.person.id: each.record.rules if each.has_folder and not each.rules_problem else each.rules
            for each in self.members
        }
        return Offer(
            self._dated(manifest),
            self._lists(answering),
            remade={each.person.id: each.record.face for each in unchanged if each.record.face},
            seen_rules={key: rules for key, rules in seen.items() if rules is not None and not self._force},
            doubts={
                key: f"lets in as {each.person.name} a confirmed face that is UNLIKE their other pictures"
                f" ({', '.join(sorted({face.file.name for face in each.selection.unlikely}))})"
                for key, each in self._enrolments.items()
                if each.selection.unlikely
            },
        )

    def _is_unchanged(self, member: Member) -> bool:
        """Whether their files are those that were last sent, and the same face among them is meant."""
        enrolment = self._enrolments.get(member.person.id)
        has_lost_choice = enrolment and member.folder.chosen_face and not enrolment.selection.chosen
        return self._pictures[member.person.id] == member.record.pictures and not has_lost_choice

    def _marked_file(self) -> str | None:
        """A file that cannot be read may show any of the strangers whom the doors have, so all of those stay."""
        faces, state = list(self.outcome.strangers.features), state_at(self.log, None)
        if self.outcome.stranger_problems and state.sent and state.sent.profile == self._profile:
            for content in filter(None, map(self.content, state.strangers)):
                faces += [
                    old for old in from_npz(content)["features"] if all(old @ new < SAME_MARKED_FACE for new in faces)
                ]
        return self._keep(to_npz({"features": np.array(faces)})) if faces else None

    def _listed(self, member: Member) -> Listed | None:
        """A face from another copy of the site stays, until the pictures here change."""
        key, suited = member.person.id, models_id(self._profile, self._models)
        if not member.has_folder and not self.log.standing(Enrolled, key):
            return None
        logged = [each.file for each in logged_faces(self.log, key) if each.models == suited]
        is_edited = self._force or self._pictures[key] != member.record.pictures
        own = self._built.get(key) if is_edited or member.record.face in logged or not logged else None
        file = own or next(reversed(logged), None)
        return Listed(member.person.name, key, file, self._rules[key] or None) if file else None

    def _strangers_file(self) -> str | None:
        """Strangers whom another copy has marked stay, until the pictures here change."""
        sent, logged = last_sent(self.log), state_at(self.log, None).strangers
        is_edited = self._force or self._strangers != (self._record.strangers or NO_FILES)
        is_own = is_edited or self._record.marked in logged or not sent or sent.profile != self._profile
        # A build with nobody in it marks nobody.
        return self._marked if is_own and self.outcome.residents else next(reversed(logged), None)

    def _lists(self, answering: Collection[str]) -> dict[str, frozenset[str] | None]:
        """Each door's list of people. A new door gets one only when it answers, since its faces must be compared."""
        lists, people = {}, [each.person for each in read_people(self._site).members]
        for door in self._site.hosts().listed:
            own = read_list(door, self.log, people, self._record.lists.get(door.name))
            if own.strays:
                self.problems.append(f"the list of {door.name} stays as it was, since {own.strays[0]!r} is nobody here")
            elif door.name in answering or self.log.standing(Assigned, "", door.name):
                lists[door.name] = own.people
        return lists

    def _dated(self, manifest: Manifest) -> Manifest:
        """Dates a manifest. An unchanged one keeps its date and id, unless a fast clock gave that date."""
        now = datetime.now(timezone.utc)
        for door in (None, *self.log.doors):
            sent = state_at(self.log, door).sent
            if not sent or sent.is_rollback or parse_time(sent.created) > now + CLOCK_TOLERANCE:
                continue
            if (same := with_id(replace(manifest, created=sent.created))).id == sent.bundle:
                return same
        return with_id(replace(manifest, created=now.isoformat(timespec="milliseconds")))

    def _with_learned(self, listed: Listed) -> Listed:
        learned = learned_for(self.log, listed.id, listed.sha256)
        file = learned.file if learned and learned.file and self.content(learned.file) else listed.sha256
        return Listed(listed.name, listed.id, file, listed.rules)

    def _write_bundle(self) -> None:
        """With what has been learned, so that `evaluate` and `replay` judge the faces that the doors run."""
        site, manifest = self._site, self.offer.manifest
        manifest = with_id(replace(manifest, people=tuple(map(self._with_learned, manifest.people))))
        facts = {"bundle": site.bundle.name, "site": manifest.site, "profile": manifest.profile}
        report = build_report(
            self.outcome, strangers_folder=site.strangers, created=manifest.created, is_stopped=False, **facts
        )
        files = {name: self.content(digest) for name, digest in manifest.files.items()}
        with site.editing():
            if any(site.log.read().is_removed(each.person.id) for each in self.members):
                raise DoorfaceError("someone was removed during the build; try again")
            write_text(site.report, report)
            site.bundle.unlink(missing_ok=True)
            # A bundle cannot hold nobody, or two people of one name.
            with suppress(DoorfaceError):
                if all(files.values()):
                    save(site.bundle, bundle_zip(manifest, {name: each or b"" for name, each in files.items()}))


def _is_diminished(enrolment: Enrolment) -> bool:
    """Whether the face at the doors has poses that probably came from a video which can no longer be read."""
    anchor, resident = enrolment.selection.anchor, enrolment.resident
    return bool(
        enrolment.unread_videos and resident and anchor is not None and len(resident.manifold.means) < len(anchor)
    )
