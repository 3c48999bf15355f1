"""The installer's choices and refusals, short of changing a machine. scripts/test-install runs it whole."""

import subprocess

import pytest
from click.testing import CliRunner

from doorface.cli import main
from doorface.service import installed
from doorface.service.config import load_settings
from doorface.service.installed import InstalledDoor
from drawn import KEPT
from scripts import install_config
from support import CHECKOUT, program, succeeded

FIRST = 'source = "/dev/video0"\ndevice_id = "porch"\n'


@pytest.fixture
def add_door(monkeypatch, tmp_path):
    """Lays a door out in a folder, as the installer does at the root."""
    for name in ("ETC", "STATES", "RUNTIMES"):
        monkeypatch.setattr(installed, name, tmp_path / name)
    units = installed.ETC / "systemd/system"
    units.mkdir(parents=True)

    def add(name, config):
        door = InstalledDoor(name)
        for folder in (door.config.parent, door.state_dir):
            folder.mkdir(parents=True)
        door.config.write_bytes(config.encode())
        (units / f"{door.service}.service").touch()
        return door

    return add


def prepared(*arguments):
    return CliRunner().invoke(install_config.main, list(map(str, arguments)), catch_exceptions=False)


def settings_in(result):
    assert result.exit_code == 0, result.stderr
    return [line for line in result.stdout.splitlines() if line and not line.startswith("#")]


def doorface(*arguments, **variables):
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False)


def test_a_first_door_gets_the_boards_camera_and_no_live_picture(add_door):
    assert settings_in(prepared("--first-camera", "jetson")) == ['source = "jetson"']


def test_an_upgrade_keeps_the_config_and_a_flag_changes_one_line(add_door):
    config = f"# Mine\n{FIRST}  live_picture=false # for now\n#max_fps = 15".replace("\n", "\r\n")
    add_door("", config)
    assert prepared().stdout_bytes.decode() == config
    changed = config.replace("  live_picture=false # for now", "live_picture = true")
    assert prepared("--live-picture").stdout_bytes.decode() == changed


def test_an_added_door_takes_the_broker_and_no_choice_about_pictures(add_door):
    pictures = "live_picture = true\nsightings = true\nsnapshot = true\n"
    first = add_door("", f'{FIRST}{pictures}mqtt = "mqtts://hub"\nmqtt_ca_file = "ca.crt"\nmqtt_username = "porch"')
    assert settings_in(prepared("--door", "back", "--source", 'rtsp://me:p"\\1@camera/é')) == [
        r'source = "rtsp://me:p\"\\1@camera/é"',
        'mqtt = "mqtts://hub"',
        'device_id = "back"',
        f'mqtt_ca_file = "{first.config.parent}/ca.crt"',
    ]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('source = "/dev/video2"\ndevice_id = "porch"', "share the id 'porch'"),
        ('source = "/dev/video0"', "share one camera"),
        ('source = "/dev/video2"\nstate_dir = "/var/lib/doorface"', "share the store"),
        ("max_fps = 5", "no camera is chosen"),
        ("sorce = 5", "saved.toml"),
    ],
)
def test_a_door_that_could_not_run_beside_the_first_is_refused(add_door, tmp_path, config, cause):
    add_door("", FIRST)
    (tmp_path / "saved.toml").write_text(config)
    result = prepared("--door", "back", "--config", tmp_path / "saved.toml")
    assert (result.exit_code, result.stdout) == (1, "") and cause in result.stderr


def test_an_added_door_has_its_own_id_and_store_whatever_its_config_leaves_out(add_door):
    back = add_door("back", 'source = "/dev/video2"')
    settings = load_settings(back.config, {})
    assert (settings.door, settings.state_dir) == ("back", back.state_dir)
    assert InstalledDoor.of_folder(settings.state_dir).runtime_dir.name == "doorface-back"


def test_a_command_reaches_the_door_that_it_names_or_is_logged_in_as(add_door):
    first, back = add_door("", FIRST), add_door("back", "not TOML")
    assert doorface("install", KEPT, "--door", "back").exit_code == 0
    assert list(back.state_dir.iterdir()) and not list(first.state_dir.iterdir())
    assert "anna" in doorface("info", LOGNAME="doorface-back").stdout
    assert f"none is installed in {first.state_dir}" in doorface("info", "--door", "porch").stdout
    assert str(back.config) in doorface("check", "--door", "back").stdout
    assert "its doors are porch, back" in doorface("revoke", "anna", "--door", "side").stderr


def test_a_command_without_a_door_says_that_there_are_others(add_door):
    first = add_door("", FIRST)
    assert doorface("info", "--state-dir", first.state_dir).stderr == ""
    add_door("back", FIRST)
    assert "--door back" in doorface("info", "--state-dir", first.state_dir).stderr
    assert doorface("info", "--door", "back").stderr == ""


def test_the_install_scripts_are_sound_shell():
    scripts = [*CHECKOUT.glob("scripts/install*.sh"), "scripts/test-install", "container/start"]
    succeeded(subprocess.run([program("shellcheck"), "-x", *scripts], cwd=CHECKOUT, capture_output=True))
