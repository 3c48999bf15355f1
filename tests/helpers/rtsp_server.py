"""Serves an MP4 file of H.264, or of H.265 if it is named *.h265.mp4, by RTSP on loopback.

Run by the system's Python, which has GStreamer's bindings.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

port, video, user, password = sys.argv[1:]
Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
codec = "h265" if video.endswith(".h265.mp4") else "h264"
factory.set_launch(f'filesrc location="{video}" ! qtdemux ! rtp{codec}pay name=pay0 config-interval=-1')
factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)
permissions, token = GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPToken()
for permission in ("media.factory.access", "media.factory.construct"):
    permissions.add_permission_for_role("viewer", permission, True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/door", factory)
assert server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
