# Sourced by the other scripts: makes .venv in the checkout, and installs into it.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${DOORFACE_VENV:-$checkout/.venv}
export ORT_DISABLE_TELEMETRY=1

# Installs Debian packages if it may, and otherwise names them and fails.
install_debian() {
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"; } >&2
    else
        echo "Missing Debian packages: $*. To get them: sudo apt-get install $*" >&2
        return 1
    fi
}

# Installs the checkout with one extra, unless that was done since pyproject.toml last changed.
install_extra() {
    local python=${PYTHON:-python3} stamp=$venv/installed-$1
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10) and "doorface needs Python 3.10 or later")'
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import ensurepip' 2>/dev/null || install_debian python3-venv
        "$python" -m venv "$venv"
    fi
    if [ ! "$stamp" -nt "$checkout/pyproject.toml" ]; then
        echo "Installing into $venv" >&2
        "$venv/bin/pip" install --quiet --editable "$checkout[$1]" >&2
        touch "$stamp"
    fi
    PATH=$venv/bin:$PATH
}
