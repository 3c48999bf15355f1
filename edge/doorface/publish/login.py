"""The broker's address, the credentials and the TLS settings."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from doorface.errors import DoorfaceError
from doorface.files.address import Address
from doorface.files.text_files import read_text


@dataclass(frozen=True)
class Login:
    address: Address
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    @classmethod
    def of(
        cls,
        address: Address,
        username: str | None = None,
        password_file: Path | None = None,
        ca_file: Path | None = None,
        default_username: str | None = None,
    ) -> "Login":
        """Reads the files. A user name or password in the address overrides the separate ones."""
        password = address.password or (read_text(password_file, "the password file").strip() if password_file else "")
        username = address.username or username or (default_username if password else None)
        return cls(address, username, password or None, _tls(address, ca_file))

    def client(self, client_id: str = "") -> Client:
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        if self.username:
            client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self.tls)
        return client


def describe_failure(error: BaseException | None) -> str:
    """Why a connection could not be made, to follow the words 'the broker'."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"has a certificate that cannot be trusted ({error.verify_message.rstrip('.')});"
            " check mqtt_ca_file, the host's name and this door's clock"
        )
    if isinstance(error, (ssl.SSLError, ConnectionResetError)):
        return "does not speak TLS on that port; check the port"
    cause = getattr(error, "strerror", None) or error
    return f"cannot be reached ({cause}); check its address, and that it listens beyond its own machine"


def _tls(address: Address, ca_file: Path | None) -> ssl.SSLContext | None:
    if address.scheme != "mqtts":
        if ca_file:
            raise DoorfaceError("mqtt_ca_file is set, but the broker's address does not start with mqtts://")
        return None
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise DoorfaceError(f"cannot use mqtt_ca_file {ca_file}: {cause}") from error
    # Python 3.13 is strict by default, and refuses a CA from mosquitto's own recipe for its missing key usage.
    # The chain, the dates and the host name are verified without this flag.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
