"""Copies into a site what was kept elsewhere before: a people folder, marked strangers and a hosts file."""

import filecmp
import shutil
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text
from doorface_trainer.enrol.people import files_under
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import read_hosts
from doorface_trainer.site.settings import path_in
from doorface_trainer.site.toml_files import editing_toml

_PATH_KEYS = ("mqtt_password_file", "mqtt_ca_file", "ssh_config", "config")


def copy_in(site: Site, people: Path | None = None, strangers: Path | None = None, hosts: Path | None = None) -> None:
    """Copies what lies elsewhere into the site. The originals stay, and nothing in the site is lost."""
    folders = [(source, target) for source, target in ((people, site.people), (strangers, site.strangers)) if source]
    folders = [(source, target) for source, target in folders if source.resolve() != target.resolve()]
    for source, target in folders:
        if not source.is_dir() or site.folder.resolve().is_relative_to(source.resolve()):
            raise DoorfaceError(f"{source} is not a folder, or holds the site folder itself")
        for file in files_under(source):
            if (copy := target / file.relative_to(source)).exists() and not filecmp.cmp(file, copy):
                raise DoorfaceError(f"the site already has another {copy}; merge {source} by hand")
    with site.editing():
        if hosts and hosts.resolve() != site.hosts_file.resolve():
            _copy_hosts(site, hosts)
        for source, target in folders:
            shutil.copytree(source, target, dirs_exist_ok=True)
            target.chmod(0o700)


def _copy_hosts(site: Site, source: Path) -> None:
    """With its paths still leading to the same files, and with its log."""
    hosts = read_hosts(source)
    if site.hosts_file.exists():
        if {door.name for door in hosts.listed} <= {door.name for door in site.hosts().listed}:
            return
        raise DoorfaceError(f"the site already has {site.hosts_file}; merge {source} by hand")
    other = Site(source.absolute().parent, source.absolute())
    other.log.require_whole()
    site.log.add(other.log.read().entries)
    with editing_toml(site.hosts_file, new=read_text(source, "the hosts file")) as document:
        for table in (document, *document["doors"].values()):
            for key in table.keys() & _PATH_KEYS:
                table[key] = path_in(site, source.parent / Path(table[key]).expanduser())
