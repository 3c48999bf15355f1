# The console and its doors, for amd64 and arm64: as a container (compose.yaml), or as a Home Assistant app (config.yaml).
ARG BASE=docker.io/library/debian:trixie-slim
FROM ${BASE}

RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        ca-certificates openssh-client python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /src/
COPY edge /src/edge
COPY trainer /src/trainer
COPY models /src/models
COPY hubs /src/hubs
# ssh takes the home folder from /etc/passwd, and what it keeps there must be on the volume.
RUN python3 -m venv /opt/doorface \
    && /opt/doorface/bin/pip install --quiet --no-cache-dir --prefer-binary "/src[console]" \
    && rm -rf /src \
    && useradd --uid 1000 --user-group --groups video --home-dir /data --no-create-home doorface \
    && sed -i 's|:/root:|:/data:|' /etc/passwd \
    && install -d -m 700 -o doorface -g doorface /data
COPY container/start container/is-healthy /opt/doorface/bin/

ENV PATH=/opt/doorface/bin:/usr/bin:/bin HOME=/data ORT_DISABLE_TELEMETRY=1
VOLUME /data
WORKDIR /data
EXPOSE 8770

# Home Assistant sets these two when it builds an app. It gives an app folders that only root may write.
ARG BUILD_ARCH
ARG BUILD_VERSION
ARG APP_USER=${BUILD_ARCH:+root}
LABEL io.hass.type=app io.hass.arch=${BUILD_ARCH} io.hass.version=${BUILD_VERSION}
USER ${APP_USER:-doorface}

HEALTHCHECK --interval=60s --timeout=20s --start-period=60s CMD ["is-healthy"]
ENTRYPOINT ["start"]
