"""Searches the network for ONVIF cameras, and asks one for its streams. The libraries are large, and load late."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface_trainer.doors.cameras.addresses import host_and_port, with_login

SEARCH_S, TIMEOUT_S = 3, 20
MAX_STREAMS = 4
_CAMERA_TYPE = ("http://www.onvif.org/ver10/network/wsdl", "NetworkVideoTransmitter", "dp0")
_SCOPES = ("onvif://www.onvif.org/name/", "onvif://www.onvif.org/hardware/")


@dataclass(frozen=True)
class Found:
    host: str
    """With the port of its ONVIF service."""
    label: str


def search(_progress: object = None) -> list[Found]:
    """Sends one multicast probe, which reaches only this machine's own subnets."""
    from wsdiscovery import QName
    from wsdiscovery.discovery import ThreadedWSDiscovery

    discovery = ThreadedWSDiscovery(ttl=1, relates_to=True)
    discovery.start()
    try:
        services = discovery.searchServices([QName(*_CAMERA_TYPE)], timeout=SEARCH_S)
    finally:
        discovery.stop()
    found = {}
    for service in services:
        scopes = [each.getValue() for each in service.getScopes()]
        words = [unquote(each.removeprefix(start)) for start in _SCOPES for each in scopes if each.startswith(start)]
        # Cameras list a link-local IPv6 address too, which cannot be reached without its interface.
        for address in sorted(service.getXAddrs(), key=lambda each: "[" in each)[:1]:
            with suppress(DoorfaceError, ValueError):
                host = host_and_port(urlsplit(address).netloc)
                found[host] = Found(host, " ".join(dict.fromkeys(words))[:80] or "A camera")
    return sorted(found.values(), key=lambda each: each.host)


def streams_of(host: str, username: str, password: str) -> list[Source]:
    """The smallest first."""
    from aiohttp import ClientError
    from onvif.exceptions import ONVIFError
    from zeep.exceptions import Error, Fault

    try:
        addresses = asyncio.run(asyncio.wait_for(_addresses(host_and_port(host), username, password), TIMEOUT_S))
    except (Error, ONVIFError, ClientError, OSError, ValueError, AttributeError, asyncio.TimeoutError) as error:
        if isinstance(error, Fault) or getattr(error, "status_code", None) in (401, 403):
            raise DoorfaceError(
                f"the camera {host} refuses the login; on some cameras, ONVIF needs a user of its own"
            ) from None
        raise DoorfaceError(
            f"the camera {host} does not answer by ONVIF; check its address and port, and that ONVIF is switched on"
        ) from None
    if not (streams := [each for each in dict.fromkeys(addresses) if each.startswith(("rtsp://", "rtsps://"))]):
        raise DoorfaceError(f"the camera {host} offers no RTSP stream; switch RTSP on in its settings")
    return [with_login(address, username, password) for address in streams[:MAX_STREAMS]]


async def _addresses(host: str, username: str, password: str) -> list[str]:
    from onvif import ONVIFCamera

    place = urlsplit(f"//{host}")
    # `nat_override` keeps the login from being sent to any other host that the camera names.
    camera = ONVIFCamera(
        place.hostname, place.port or 80, username, password, no_cache=True, adjust_time=True, nat_override=True
    )
    try:
        await camera.update_xaddrs()
        media = await camera.create_media_service()
        profiles = [each for each in await media.GetProfiles() if each.VideoEncoderConfiguration]
        profiles.sort(key=lambda each: each.VideoEncoderConfiguration.Resolution.Width)
        setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
        return [(await media.GetStreamUri({"StreamSetup": setup, "ProfileToken": each.token})).Uri for each in profiles]
    finally:
        await camera.close()
