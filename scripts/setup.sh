# Sourced by the other scripts: makes .venv in the checkout, and installs into it.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${DOORFACE_VENV:-$checkout/.venv}
export ORT_DISABLE_TELEMETRY=1

# Installs Debian packages as root or, at a terminal, through sudo, and otherwise names them and fails.
install_debian() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    if command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || { [ -t 0 ] && command -v sudo >/dev/null; }; }; then
        echo "Installing the Debian packages $*" >&2
        "${as_root[@]}" sh -c 'apt-get update -qq &&
            DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"' - "$@" >&2
    else
        echo "Missing Debian packages: $*. To get them: sudo apt-get install $*" >&2
        return 1
    fi
}

# Installs the checkout with one extra, unless that was done since pyproject.toml last changed.
install_extra() {
    local python=${PYTHON:-python3} stamp=$venv/installed-$1 options=() pinned=()
    command -v "$python" >/dev/null || install_debian python3-venv
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10) and "doorface needs Python 3.10 or later")'
    # A Pi's picamera2 must match the system's libcamera, and was built for the system's numpy.
    if "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("picamera2"))'; then
        options=(--system-site-packages) pinned=("numpy==$("$python" -c 'import numpy; print(numpy.__version__)')")
    fi
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || install_debian python3-venv
        "$python" -m venv "${options[@]}" "$venv"
    fi
    # The extra `dev` holds all the others.
    if [ ! "$stamp" -nt "$checkout/pyproject.toml" ] && [ ! "$venv/installed-dev" -nt "$checkout/pyproject.toml" ]; then
        echo "Installing into $venv" >&2
        "$venv/bin/pip" install --quiet --prefer-binary --use-pep517 --editable "$checkout[$1]" "${pinned[@]}" >&2
        # pip does this only for what it copies, and a command that may not write here would do it at each start.
        "$venv/bin/python" -m compileall -q "$checkout/edge" "$checkout/trainer"
        touch "$stamp"
    fi
    PATH=$venv/bin:$PATH
}
