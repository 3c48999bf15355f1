"""Stands in for an ONVIF camera: it answers a search, checks a login, and lists two streams.

Run as a script, in a network namespace of its own, it also searches for itself and prints what it finds.
"""

import base64
import hashlib
import json
import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASSWORD = "s3cr@t"
GROUP = ("239.255.255.250", 3702)
_ENVELOPE = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:tt="http://www.onvif.org/ver10/schema"'
    ' xmlns:tds="http://www.onvif.org/ver10/device/wsdl" xmlns:trt="http://www.onvif.org/ver10/media/wsdl"'
    ' xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" xmlns:dn="http://www.onvif.org/ver10/network/wsdl"'
    ' xmlns:d="http://schemas.xmlsoap.org/ws/2005/04/discovery"><s:Header>{}</s:Header><s:Body>{}</s:Body></s:Envelope>'
)
_TIME = (
    "<tds:GetSystemDateAndTimeResponse><tds:SystemDateAndTime><tt:DateTimeType>Manual</tt:DateTimeType>"
    "<tt:DaylightSavings>false</tt:DaylightSavings><tt:UTCDateTime><tt:Time><tt:Hour>0</tt:Hour><tt:Minute>0</tt:Minute>"
    "<tt:Second>0</tt:Second></tt:Time><tt:Date><tt:Year>2020</tt:Year><tt:Month>1</tt:Month><tt:Day>1</tt:Day></tt:Date>"
    "</tt:UTCDateTime></tds:SystemDateAndTime></tds:GetSystemDateAndTimeResponse>"
)
_SERVICES = (
    "<tds:GetServicesResponse><tds:Service><tds:Namespace>http://www.onvif.org/ver10/media/wsdl</tds:Namespace>"
    "<tds:XAddr>http://{}/onvif/media</tds:XAddr><tds:Version><tt:Major>2</tt:Major><tt:Minor>0</tt:Minor></tds:Version>"
    "</tds:Service></tds:GetServicesResponse>"
)
_PROFILE = (
    '<trt:Profiles token="{0}"><tt:Name>{0}</tt:Name><tt:VideoEncoderConfiguration token="v"><tt:Name>v</tt:Name>'
    "<tt:UseCount>1</tt:UseCount><tt:Encoding>H264</tt:Encoding><tt:Resolution><tt:Width>{1}</tt:Width>"
    "<tt:Height>480</tt:Height></tt:Resolution></tt:VideoEncoderConfiguration></trt:Profiles>"
)
_STREAM = "<trt:GetStreamUriResponse><trt:MediaUri><tt:Uri>{}</tt:Uri></trt:MediaUri></trt:GetStreamUriResponse>"
_REFUSAL = (
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code>"
    '<s:Reason><s:Text xml:lang="en">Sender not authorized</s:Text></s:Reason></s:Fault>'
)


def _text(request, tag):
    found = re.search(rf"[<:]{tag}(?: [^>]*)?>([^<]*)<", request)
    return found[1] if found else ""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        proof = base64.b64decode(_text(request, "Nonce")) + (_text(request, "Created") + PASSWORD).encode()
        if "GetSystemDateAndTime" in request:
            status, body = 200, _TIME
        elif _text(request, "Password") != base64.b64encode(hashlib.sha1(proof).digest()).decode():
            status, body = 400, _REFUSAL
        elif "GetServices" in request:
            status, body = 200, _SERVICES.format(self.headers["Host"])
        elif "GetProfiles" in request:
            profiles = _PROFILE.format("main", 2560) + _PROFILE.format("sub", 640)
            status, body = 200, f"<trt:GetProfilesResponse>{profiles}</trt:GetProfilesResponse>"
        else:
            status, body = 200, _STREAM.format(f"rtsp://127.0.0.1:554/{_text(request, 'ProfileToken')}")
        self.send_response(status)
        self.send_header("Content-Type", "application/soap+xml")
        self.end_headers()
        self.wfile.write(_ENVELOPE.format("", body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def onvif_camera():
    """Yields its host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _answer_searches(listener, address):
    while True:
        probe, sender = listener.recvfrom(65536)
        if b"NetworkVideoTransmitter" in probe:
            header = (
                f"<a:MessageID>urn:uuid:1</a:MessageID><a:RelatesTo>{_text(probe.decode(), 'MessageID')}</a:RelatesTo>"
                "<a:To>http://schemas.xmlsoap.org/ws/2004/08/addressing/role/anonymous</a:To>"
                "<a:Action>http://schemas.xmlsoap.org/ws/2005/04/discovery/ProbeMatches</a:Action>"
            )
            match = (
                "<d:ProbeMatches><d:ProbeMatch><a:EndpointReference><a:Address>urn:uuid:2</a:Address>"
                "</a:EndpointReference><d:Types>dn:NetworkVideoTransmitter</d:Types>"
                "<d:Scopes>onvif://www.onvif.org/name/Porch%20camera onvif://www.onvif.org/hardware/C1</d:Scopes>"
                f"<d:XAddrs>http://[fe80::1]/onvif/device_service http://{address}:8000/onvif/device_service</d:XAddrs>"
                "<d:MetadataVersion>1</d:MetadataVersion></d:ProbeMatch></d:ProbeMatches>"
            )
            listener.sendto(_ENVELOPE.format(header, match).encode(), sender)


if __name__ == "__main__":
    import sys

    from doorface_trainer.doors.cameras.onvif import search

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("", GROUP[1]))
        membership = socket.inet_aton(GROUP[0]) + socket.inet_aton(sys.argv[1])
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        threading.Thread(target=_answer_searches, args=(listener, sys.argv[1]), daemon=True).start()
        print(json.dumps([[each.host, each.label] for each in search()]))
