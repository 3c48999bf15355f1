#!/usr/bin/env bash
# Takes 64-bit Raspberry Pi OS or JetPack 6 to a running service. Run it again to upgrade.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo scripts/install.sh [OPTION]...

  --config FILE          use this config, instead of the commented one
  --password-file FILE   the broker's password for this door
  --ssh-key FILE.pub     let this key push bundles as the user doorface; may be repeated
  --board pi|jetson|other   instead of finding out
  --uninstall            remove the program and the service; keep the config and the residents' data
  --purge                remove those too, and the user
END
}

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
programs=/opt/doorface
etc=/etc/doorface
unit=/etc/systemd/system/doorface.service
keys_file=$etc/login/.ssh/authorized_keys

fail() {
    echo "Error: $*" >&2
    exit 1
}

systemd_is_running() { [ -d /run/systemd/system ]; }

find_board() {
    if [ -e /etc/nv_tegra_release ]; then
        echo jetson
    elif grep -aqs "Raspberry Pi" /proc/device-tree/model; then
        echo pi
    else
        echo other
    fi
}

# Prints a file's public keys, without what Windows adds.
public_keys() { sed -e '1s/^\xEF\xBB\xBF//' -e 's/[[:space:]]*$//' -e '/^#/d' -e '/^$/d' -- "$1"; }

check_input() {
    local file keys
    [[ $board =~ ^(pi|jetson|other)$ ]] || fail "the board must be pi, jetson or other"
    for file in "$config" "$password_file" "${key_files[@]}"; do
        [ -z "$file" ] || [ -f "$file" ] || fail "there is no file $file"
    done
    for file in "${key_files[@]}"; do
        keys=$(public_keys "$file")
        if grep -Evq '^(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/=]+( .*)?$' <<<"$keys"; then
            fail "$file is not an OpenSSH public key; give the file that ends in .pub"
        fi
    done
    command -v apt-get >/dev/null || fail "this script needs Raspberry Pi OS, JetPack, Debian or Ubuntu"
    [ "$(getconf LONG_BIT)" = 64 ] || fail "doorface needs a 64-bit system, since onnxruntime has no 32-bit build"
    if [ -x /usr/bin/python3 ] && ! /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        fail "doorface needs Python 3.10 or later: Raspberry Pi OS Bookworm, or JetPack 6"
    fi
}

install_packages() {
    local package missing=() wanted=(python3 python3-venv)
    case $board in
    pi) wanted+=(python3-picamera2) ;;
    jetson) wanted+=(gstreamer1.0-tools) ;;
    esac
    [ ${#key_files[@]} = 0 ] || wanted+=(openssh-server)
    for package in "${wanted[@]}"; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}"
    fi
}

# Into a new folder, so that a failure leaves the running version whole.
install_program() {
    local venv_options=() pinned=()
    if [ "$board" = pi ]; then
        # picamera2 must match the system's libcamera, and was built for the system's numpy.
        venv_options=(--system-site-packages)
        pinned=("numpy==$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__)')")
    fi
    mkdir -p $programs
    venv=$(mktemp -d $programs/venv.XXXXXX)
    trap 'rm -rf "$venv"' EXIT
    chmod 755 "$venv"
    echo "Installing doorface into $venv"
    /usr/bin/python3 -m venv "${venv_options[@]}" "$venv"
    "$venv/bin/pip" install --quiet --no-cache-dir --only-binary :all: "$checkout" "${pinned[@]}"
    "$venv/bin/python" -I - "${config:-$etc/doorface.toml}" <<'END'
import sys
from pathlib import Path

import doorface.publish.hub, doorface.service
from doorface.config import load_settings
from doorface.errors import DoorfaceError

try:
    if Path(sys.argv[1]).exists():
        load_settings(Path(sys.argv[1]), {}).required_source()
except DoorfaceError as error:
    sys.exit(f"Error: {error}")
END
    trap - EXIT
    ln -sfn "$venv" $programs/next
    mv -T $programs/next $programs/current
    ln -sfn $programs/current/bin/doorface /usr/local/bin/doorface
}

# The service's user is also the technician's login. Its home belongs to root, so that it cannot add keys.
install_user() {
    local file key line
    getent group doorface >/dev/null || groupadd --system doorface
    # The password '*' matches nothing, whereas sshd may refuse a locked account its keys too.
    getent passwd doorface >/dev/null ||
        useradd --system --gid doorface --home-dir $etc/login --no-create-home --shell /bin/sh --password '*' doorface
    [ "$board" != jetson ] || getent group render >/dev/null || groupadd --system render
    install -d -m 755 $etc $etc/login $etc/login/.ssh
    install -d -m 700 -o doorface -g doorface /var/lib/doorface
    touch $keys_file
    for file in "${key_files[@]}"; do
        while IFS= read -r key || [ -n "$key" ]; do
            line="restrict,command=\"/usr/local/bin/doorface sync\" $key"
            grep -qxF -- "$line" $keys_file || printf '%s\n' "$line" >>$keys_file
        done < <(public_keys "$file")
    done
}

first_camera() {
    local device
    case $board in
    pi) echo picamera ;;
    jetson) echo jetson ;;
    *) for device in /dev/v4l/by-id/*-index0; do [ -e "$device" ] && echo "$device" || echo /dev/video0; break; done ;;
    esac
}

# Copies a file into place, unless it is there already. The config may hold a camera's password.
place() { [ "$1" -ef "$2" ] || install -m 600 -- "$1" "$2"; }

install_config() {
    if [ -n "$config" ]; then
        place "$config" $etc/doorface.toml
    elif [ ! -e $etc/doorface.toml ]; then
        sed "s|^source = .*|source = \"$(first_camera)\"|" "$checkout/config/doorface.toml" >$etc/doorface.toml
    fi
    # systemd does not start a service whose credential is missing.
    if [ -n "$password_file" ] || [ ! -e $etc/mqtt-password ]; then
        place "${password_file:-/dev/null}" $etc/mqtt-password
    fi
    chown root:doorface $etc/doorface.toml
    chmod 640 $etc/doorface.toml
    chmod 600 $etc/mqtt-password
}

install_service() {
    local old
    install -D -m 644 "$checkout/systemd/doorface.service" $unit
    [ "$board" != jetson ] || install -D -m 644 "$checkout/systemd/jetson.conf" $unit.d/jetson.conf
    systemctl --quiet enable doorface.service
    if systemd_is_running; then
        systemctl daemon-reload
        systemctl restart doorface.service || fail "the service did not start; see: journalctl -u doorface"
        echo "doorface is running: $(systemctl show --value --property StatusText doorface.service)"
    else
        echo "doorface starts at the next boot."
    fi
    for old in "$programs"/venv.*; do
        [ "$old" = "$venv" ] || rm -rf "$old"
    done
}

advise() {
    if [ "$board" = pi ] && ! grep -qsw memory /sys/fs/cgroup/cgroup.controllers; then
        echo "The memory limit does nothing until cgroup_enable=memory joins the line in /boot/firmware/cmdline.txt."
    fi
    if [ ${#key_files[@]} -gt 0 ] && systemd_is_running && ! systemctl --quiet is-active ssh.service ssh.socket; then
        echo "ssh is switched off, so bundles cannot be pushed until: sudo systemctl enable --now ssh"
    fi
    echo "Next: edit $etc/doorface.toml, put the broker's password in $etc/mqtt-password, and run: sudo doorface check"
}

uninstall() {
    if [ -e $unit ]; then
        ! systemd_is_running || systemctl stop doorface.service
        systemctl --quiet disable doorface.service
    fi
    rm -rf $unit $unit.d/jetson.conf $programs /usr/local/bin/doorface /var/cache/doorface
    if [ "$1" = purge ]; then
        rm -rf $unit.d $etc /var/lib/doorface
        ! getent passwd doorface >/dev/null || userdel doorface
        ! getent group doorface >/dev/null || groupdel doorface
        echo "doorface is removed, with its config and the residents' data."
    else
        echo "doorface is removed. The config in $etc and the residents' data in /var/lib/doorface stay; --purge erases them."
    fi
    ! systemd_is_running || systemctl daemon-reload
}

action=install board=$(find_board) config='' password_file='' key_files=()
while [ $# -gt 0 ]; do
    case $1 in
    --config | --password-file | --ssh-key | --board)
        [ -n "${2:-}" ] || fail "$1 needs a value"
        case $1 in
        --config) config=$2 ;;
        --password-file) password_file=$2 ;;
        --ssh-key) key_files+=("$2") ;;
        --board) board=$2 ;;
        esac
        shift
        ;;
    --uninstall) [ $action = purge ] || action=uninstall ;;
    --purge) action=purge ;;
    -h | --help) usage && exit ;;
    *) fail "unknown option $1; see --help" ;;
    esac
    shift
done

[ $action != install ] || check_input
[ "$(id -u)" = 0 ] || fail "run this with sudo"
if [ $action = install ]; then
    install_packages
    install_program
    install_user
    install_config
    install_service
    advise
else
    uninstall $action
fi
