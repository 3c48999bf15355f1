"""TLS against a real broker."""

import ssl

import pytest

from broker import PATIENCE_S, free_port, mosquitto, recipe_certificate
from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.publish.login import Login
from doorface.publish.session import Session


@pytest.fixture(autouse=True)
def strict_by_default(monkeypatch):
    """Gives every Python the default of 3.13."""
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


def test_a_ca_by_mosquittos_recipe_works_with_the_chain_and_the_name_verified(tmp_path):
    port, (ca_file, tls) = free_port(), recipe_certificate(tmp_path, "home")
    other_ca_file, _ = recipe_certificate(tmp_path, "other")

    def connect(host, ca_file):
        with Session(Login.of(parse_broker(f"mqtts://{host}:{port}"), ca_file=ca_file), PATIENCE_S) as session:
            session.publish("test")

    with mosquitto(tmp_path, port, tls + "allow_anonymous true"):
        connect("localhost", ca_file)
        for untrusted in (other_ca_file, None):
            with pytest.raises(DoorfaceError, match=r"cannot be trusted .*issuer"):
                connect("localhost", untrusted)
        with pytest.raises(DoorfaceError, match="mismatch"):
            connect("127.0.0.1", ca_file)
