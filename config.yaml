# Makes this repository a Home Assistant app. It lies at the root, since an app is built from its own folder.
name: doorface
version: "0.3.0"
slug: doorface
description: Knows who is at the door, and tells Home Assistant.
arch: [aarch64, amd64]
homeassistant: 2025.10.0
ingress: true
ingress_port: 8770
# Or a video could not be uploaded.
ingress_stream: true
panel_icon: mdi:face-recognition
panel_title: doorface
# Whoever can open the console decides whom the doors let in.
panel_admin: true
# A search for cameras reaches only the host's own network. The console refuses every peer but the ingress.
host_network: true
video: true
services: ["mqtt:want"]
# For the blueprints, which the console installs when it is asked to.
map:
  - type: homeassistant_config
    read_only: false
# The doors stop for the few seconds of a backup, so that it holds whole histories.
backup: cold
timeout: 15
watchdog: tcp://[HOST]:[PORT:8770]
