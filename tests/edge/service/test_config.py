"""The config file, and the settings in it."""

import re
from dataclasses import fields, replace

import pytest

from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.service.config import load_settings
from doorface.service.hub import door_login
from doorface.service.settings import OPTIONS, Settings
from doorface.vision.model.box import Box
from support import CHECKOUT

SHIPPED = (CHECKOUT / "config" / "doorface.toml").read_text()
NOT_FOR_A_SERVICE = {"hardware_decoding", "bundle", "state_dir", "runtime_dir", "test_authenticate_files"}


@pytest.fixture
def load(tmp_path):
    def load(content, **given):
        (tmp_path / "door.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(tmp_path / "door.toml", given)

    return load


def test_every_setting_is_an_option_and_is_documented():
    assert set(OPTIONS) == {field.name for field in fields(Settings)}
    assert set(re.findall(r"^#?(\w+) = ", SHIPPED, re.MULTILINE)) == set(OPTIONS) - NOT_FOR_A_SERVICE
    page = (CHECKOUT / "docs" / "reference" / "config.md").read_text()
    assert [key for key in OPTIONS if f"| `{key}` |" not in page] == []


def test_the_shipped_config_shows_the_true_defaults(load):
    everything = re.sub(r"^#(?=\w)", "", SHIPPED, flags=re.MULTILINE)
    assert load(everything).device_id == "porch"
    defaults = re.sub(r"^# For example.*\n.*\n", "", everything, flags=re.MULTILINE)
    assert replace(load(defaults), source=None) == Settings()


def test_values_arrive_typed_and_the_command_line_wins(load, tmp_path):
    text = "zone = [0.25, 0, 0.75, 1]\nresolution = '640 x 480'\ndiscovery = false\ncpu_budget = 50\nbundle = 'b'\n"
    settings = load(text + "device_id = 12", cpu_budget=80, discovery=None)
    assert (settings.zone, settings.resolution) == (Box(0.25, 0, 0.5, 1), (640, 480))
    assert (settings.discovery, settings.cpu_budget, settings.door) == (False, 80, "12")
    assert settings.bundle == tmp_path / "b"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sorce = 'x'", "unknown key 'sorce'; did you mean 'source'"),
        ("device-id = 'x'", "did you mean 'device_id'"),
        ("[mqtt]\nhost = 'x'", r"section \[mqtt\]"),
        ("mqtt = mqtt://u:s3cr@hub", "not valid TOML.*line 1"),
        ('bundle = "C:\\Users\\b"', "single quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("source = [1]", "source: it must be"),
        ("mqtt = ['mqtt://u:s3cr@hub']", "mqtt: it must be"),
        ("snapshot = 'mqtt://u:s3cr@hub'", "snapshot: it must be"),
        ("pixel_aspect = '1:0'", "pixel_aspect: .*16:11"),
        ("source = ''", "source: it is empty"),
        ("source = 'ftp://u:s3cr@cam'", "source: the camera's address"),
        ("mqtt = 'tcp://u:s3cr@hub'", "mqtt: the broker's address"),
        ("snapshot = 'false'", "snapshot: it must be true or false"),
        ("cpu_budget = 0", "cpu_budget: 0 is not in the range"),
        ("cpu_budget = true", "cpu_budget: it must be"),
        ("rotation_deg = 45", "rotation_deg: .*90"),
        ("zone = [100, 0, 400, 480]", "zone: .*shares"),
        ("zone = [0.5, 0, 0.5, 1]", "zone"),
        ("zone = [0, 0, nan, 1]", "zone"),
        ("resolution = '99999x480'", "resolution"),
        ("discovery_prefix = 'a/#'", "discovery_prefix"),
        ("a=1".encode("utf-16"), "save it as UTF-8"),
        (b"#" * 2**21, "limit of 1 MB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_config_gets_one_line_that_names_the_cause(load, content, cause):
    with pytest.raises(DoorfaceError, match=cause) as refusal:
        load(content)
    assert "door.toml" in str(refusal.value)
    assert "s3cr" not in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "hub",
        "http://hub",
        "mqtt://",
        "mqtt://hub:0",
        "mqtt://hub:99999",
        "mqtt://a..b",
        "mqtt://[s3cr",
        "mqtt://u:s3cr/t@hub",
        "mqtt://u:12#s3cr@hub",
    ],
)
def test_a_malformed_address_is_refused_without_being_repeated(address):
    with pytest.raises(DoorfaceError, match="must have the form") as refusal:
        parse_broker(address)
    assert "s3cr" not in str(refusal.value)


def test_the_password_beside_the_config_logs_the_door_in_under_its_id(load, tmp_path):
    (tmp_path / "mqtt-password").write_text("")
    text = "mqtt = 'mqtts://hub'\ndevice_id = 'porch'\n"
    assert door_login(load(text)).username is None
    (tmp_path / "mqtt-password").write_text("s3cr t\n")
    login = door_login(load(text))
    assert (login.username, login.password, login.address.port) == ("porch", "s3cr t", 8883)
    assert "s3cr" not in repr(login)
    assert door_login(load(text + "mqtt_username = 'door'")).username == "door"


@pytest.mark.parametrize(("scheme", "cause"), [("mqtt", "mqtts://"), ("mqtts", "no PEM certificate")])
def test_a_ca_file_that_would_protect_nothing_is_refused(load, scheme, cause):
    with pytest.raises(DoorfaceError, match=cause):
        door_login(load(f"mqtt = '{scheme}://hub'\nmqtt_ca_file = 'door.toml'\ndevice_id = 'porch'"))
