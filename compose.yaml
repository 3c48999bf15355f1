# `docker compose up -d --build`, and then `docker compose logs` for the address.
services:
  doorface:
    build: .
    restart: unless-stopped
    init: true
    # A search for cameras reaches only the host's own network, and the certificate must name the host's addresses.
    network_mode: host
    volumes:
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    # For a USB camera. Add the number of the host's group `video` under group_add if it is not 44.
    # devices: [/dev/video0]

volumes:
  data:
