"""What `doorface check` says about a real broker, and about the event secret."""

import signal

import pytest

from broker import certificate, free_port, login_of, logins, mosquitto
from doorface.errors import DoorfaceError
from doorface.publish.session import Session
from doorface.service.check import broker as broker_check
from doorface.service.config import load_settings


def findings(tmp_path, port, text="", user="porch", scheme="mqtt"):
    (tmp_path / "mqtt-password").write_text(login_of(user)[1] if user else "")
    (tmp_path / "door.toml").write_text(f"mqtt = '{scheme}://127.0.0.1:{port}'\ndevice_id = 'porch'\n{text}")
    settings = load_settings(tmp_path / "door.toml", {})
    return [f"{each.level.value}: {each.text}" for each in broker_check.check_broker(settings)]


@pytest.mark.parametrize(
    ("acl", "anonymous", "user", "verdict"),
    [
        (True, "false", "porch", "ok: it turns anonymous clients away"),
        (False, "false", "porch", "warn: it enforces no ACL"),
        (True, "true", "porch", "warn: it admits anyone"),
        (False, "true", None, "warn: it admits anyone"),
    ],
)
def test_a_broker_that_could_pass_a_forged_event_is_reported(tmp_path, acl, anonymous, user, verdict):
    port, (_, tls) = free_port(), certificate(tmp_path)
    with mosquitto(tmp_path, port, f"{tls}allow_anonymous {anonymous}\n{logins(tmp_path, 'porch', acl=acl)}"):
        first, second, _ = findings(tmp_path, port, "mqtt_ca_file = 'server.crt'\nsnapshot = true", user, "mqtts")
    assert first.endswith("over TLS") and second.startswith(verdict)


def test_a_wrong_login_or_scheme_is_told_apart(tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port, logins(tmp_path, "porch", "garage", acl=True)):
        for settings, cause in [
            ({"user": "garage"}, "check the user name and password"),
            ({"user": "garage", "text": "mqtt_username = 'garage'"}, "must be the device id"),
            ({"scheme": "mqtts"}, "does not speak TLS"),
        ]:
            with pytest.raises(DoorfaceError, match=cause):
                findings(tmp_path, port, **settings)


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
def test_a_broker_that_falls_silent_is_not_taken_to_enforce_an_acl(tmp_path, monkeypatch, fault):
    port, publish = free_port(), Session.publish
    monkeypatch.setattr(broker_check, "ANSWER_TIMEOUT_S", 2)
    with mosquitto(tmp_path, port, logins(tmp_path, "porch")) as broker:

        def publish_after_the_fault(session, topic):
            if topic == broker_check.OTHER_DOOR.check:
                broker.send_signal(fault)
            publish(session, topic)

        monkeypatch.setattr(Session, "publish", publish_after_the_fault)
        assert findings(tmp_path, port)[1].startswith("warn: cannot tell")


def test_a_missing_or_damaged_secret_is_reported_and_never_shown(tmp_path, port):
    assert findings(tmp_path, port)[-1].startswith("warn: no event secret")
    (tmp_path / "event-secret").write_text("c0ffee" * 8)
    assert (found := findings(tmp_path, port))[-1].startswith("ok: `authenticated` is signed")
    assert "c0ffee" not in str(found)
    (tmp_path / "event-secret").write_text("c0ffee")
    with pytest.raises(DoorfaceError, match="the event secret"):
        findings(tmp_path, port)


def test_an_acl_from_before_strangers_pictures_is_reported(tmp_path):
    port, access, acl = free_port(), logins(tmp_path, "porch", acl=True), tmp_path / "acl"
    acl.write_text(acl.read_text().replace("pattern write doorface/%u/stranger/+", ""))
    with mosquitto(tmp_path, port, access):
        assert findings(tmp_path, port, "snapshot = true")[1].startswith("warn: its ACL blocks strangers' pictures")
