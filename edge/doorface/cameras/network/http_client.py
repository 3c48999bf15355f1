"""Requests to an HTTP camera. They use no proxy and follow no redirect: the door contacts only its camera."""

import logging
import ssl
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth
from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError

from doorface.cameras.faults import refusal, silent, unknown_login_method, unreachable
from doorface.cameras.network.challenges import digest_challenges
from doorface.cameras.network.connection import READ_TIMEOUT_S
from doorface.cameras.source import Source

DIGESTS = ("MD5", "MD5-SESS", "SHA-256")

# Its warnings quote the address, whose path may hold a password.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)


class Answer:
    def __init__(self, name: str, response: requests.Response) -> None:
        self._name, self._response = name, response
        self._body: HTTPResponse = response.raw
        self.is_multipart = response.headers.get("Content-Type", "").lower().startswith("multipart/")

    def read(self, count: int) -> bytes:
        """Waits for that many bytes, or the end."""
        try:
            return self._body.read(count)
        except (OSError, HTTPError):
            raise silent(self._name) from None

    def read_some(self, count: int) -> bytes:
        """Whatever has come, up to that many bytes, and nothing once the stream has ended or broken."""
        try:
            return self._body.read1(count)
        except (OSError, HTTPError):
            return b""

    def close(self) -> None:
        self._response.close()


class Client:
    """Sends the password as Basic, which is in clear, only to a camera that asks for that and offers no Digest."""

    def __init__(self, source: Source) -> None:
        address, trusted = urlsplit(source.location), ssl.get_default_verify_paths()
        self.name = source.name
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
        self._login = None if address.username is None else (unquote(address.username), unquote(address.password or ""))
        self._session = requests.Session()
        self._session.trust_env = False
        # The system's authorities, to which an owner can add their own, in place of the library's list.
        self._session.verify = trusted.cafile or trusted.capath or True
        # Small cameras have few sockets, and drop idle ones.
        self._session.headers.update({"Connection": "close", "Accept-Encoding": "identity"})

    def get(self) -> Answer:
        response = self._request()
        if response.status_code == HTTPStatus.UNAUTHORIZED and self._login and not self._session.auth:
            response.close()
            self._session.auth = self._auth(response.headers.get("WWW-Authenticate", ""), *self._login)
            response = self._request()
        if response.status_code >= HTTPStatus.MULTIPLE_CHOICES:
            response.close()
            raise refusal(self.name, str(response.status_code))
        return Answer(self.name, response)

    def _request(self) -> requests.Response:
        try:
            return self._session.get(self._url, timeout=READ_TIMEOUT_S, stream=True, allow_redirects=False)
        except KeyError:  # The library's answer to a challenge without a realm or a nonce.
            raise unknown_login_method(self.name, "a faulty kind of Digest") from None
        except (OSError, HTTPError, ValueError) as error:
            raise unreachable(self.name, _first_cause(error)) from None

    def _auth(self, offers: str, user: str, password: str) -> AuthBase:
        algorithms = [algorithm for algorithm, _ in digest_challenges([offers])]
        if any(algorithm in DIGESTS for algorithm in algorithms):
            return _DigestAuth(user, password)
        if algorithms:
            raise unknown_login_method(self.name, f"Digest with {algorithms[0]}")
        if "basic" not in offers.lower():
            raise unknown_login_method(self.name, "neither Basic nor Digest")
        return HTTPBasicAuth(user.encode(), password.encode())


class _DigestAuth(HTTPDigestAuth):
    """Answers the first challenge that it can. The library would mix the fields of all that a camera offers."""

    def handle_401(self, r: requests.Response, **options: Any) -> requests.Response:
        offered = digest_challenges([r.headers.get("WWW-Authenticate", "")])
        r.headers["WWW-Authenticate"] = next((each for algorithm, each in offered if algorithm in DIGESTS), "")
        return super().handle_401(r, **options)


def _first_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
