#!/usr/bin/env bash
# Takes 64-bit Raspberry Pi OS or JetPack 6 to a running service. Run it again to upgrade every door of the machine.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: sudo scripts/install.sh [OPTION]...

  --console                  add the web console, which can run doors itself; alone, it installs no other door
  --door ID                  add another door on this machine, or change or remove it; without this, the first door
  --source SOURCE            the camera: picamera, picamera:1, jetson, a V4L2 device or an rtsp:// address
  --device-id ID             the door's name in topics, instead of the host name or that of --door
  --config FILE              use this config, such as a dead door's, instead of the commented one
  --password-file FILE       the broker's password for this door
  --event-secret-file FILE   a dead door's event secret, so that the hub needs no change
  --ssh-key FILE.pub|KEY     let this key manage the door's people over ssh; may be repeated
  --local-user NAME          let this user of this machine do the same, without ssh
  --live-picture, --no-live-picture
                             whether those may see and record the camera's picture; off unless you say so
  --pictures                 the same, and keep a picture of each visit and send it to the hub
  --onnxruntime-wheel FILE.whl|none
                             a Jetson's GPU build of onnxruntime, which is kept for upgrades
  --board pi|jetson|other    instead of finding out
  --uninstall                remove the program and the services; keep the configs and the residents' data
  --purge                    remove those too, and the users
END
}

fail() {
    echo "Error: $*" >&2
    exit 1
}

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source-path=SCRIPTDIR/..
source "$checkout/scripts/install_program.sh"
# shellcheck source-path=SCRIPTDIR/..
source "$checkout/scripts/install_door.sh"
# shellcheck source-path=SCRIPTDIR/..
source "$checkout/scripts/install_console.sh"

find_board() {
    if [ -e /etc/nv_tegra_release ]; then
        echo jetson
    elif grep -aqs "Raspberry Pi" /proc/device-tree/model; then
        echo pi
    else
        echo other
    fi
}

first_camera() {
    local device
    case $board in
    pi) echo picamera ;;
    jetson) echo jetson ;;
    *) for device in /dev/v4l/by-id/*-index0; do [ -e "$device" ] && echo "$device" || echo /dev/video0; break; done ;;
    esac
}

# Prints the public keys of a file, or the one that was given itself.
given_keys() { if [ -f "$1" ]; then plain_lines "$1"; else echo "$1"; fi; }

check_input() {
    local file
    [[ $board =~ ^(pi|jetson|other)$ ]] || fail "the board must be pi, jetson or other"
    for file in "$config" "$password_file" "$secret_file"; do
        [ -z "$file" ] || [ -f "$file" ] || fail "there is no file $file"
    done
    for file in "${key_files[@]}"; do
        [[ -f $file || $file == *" AAAA"* ]] || fail "there is no file $file"
        if grep -Evq '^(ssh|ecdsa|sk)-[a-z0-9@.-]+ AAAA[A-Za-z0-9+/=]+( .*)?$' <<<"$(given_keys "$file")"; then
            fail "$file is not an OpenSSH public key; give the file that ends in .pub"
        fi
    done
    if [ -n "$secret_file" ] && [[ ! $(plain_lines "$secret_file") =~ ^[A-Za-z0-9+/=_-]{32,256}$ ]]; then
        fail "$secret_file is not an event secret; give a copy of the door's file event-secret"
    fi
    if [ -n "$wheel" ] && [ "$wheel" != none ] && ! [[ -f $wheel && ${wheel##*/} == onnxruntime*.whl ]]; then
        fail "$wheel is not a wheel of onnxruntime; download it first, and keep its name"
    fi
    if [ -n "$local_user" ] && ! { [[ $local_user =~ ^[a-z_][a-z0-9_.-]*$ ]] && getent passwd "$local_user" >/dev/null; }; then
        fail "this machine has no user $local_user"
    fi
    command -v apt-get >/dev/null || fail "this script needs Raspberry Pi OS, JetPack, Debian or Ubuntu"
    [ "$(getconf LONG_BIT)" = 64 ] || fail "doorface needs a 64-bit system, since onnxruntime has no 32-bit build"
    if [ -x /usr/bin/python3 ] && ! /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        fail "doorface needs Python 3.10 or later: Raspberry Pi OS Bookworm, or JetPack 6"
    fi
}

is_door() { grep -qxF -- "$1" <<<"$(all_doors)"; }

check_added_door() {
    [ -e "$units/doorface.service" ] || fail "--door adds a second door; install the first without it"
    if ! is_door "$service" && getent passwd "$service" >/dev/null; then
        fail "this machine has a user $service that is not a door; choose another id"
    fi
    if [ ! -e "/etc/$service/doorface.toml" ] && [ -z "$camera$config" ]; then
        fail "the new door '$door' needs a camera; give --source or --config"
    fi
}

# Only at a terminal, and only until the config holds an answer.
offer_live_picture() {
    local answer
    [ -z "$live_picture" ] && [ -t 0 ] && [ -t 1 ] || return 0
    ! grep -Eqs "^[^#]*live_picture[\"']?[[:space:]]*=" "${config:-/etc/$service/doorface.toml}" || return 0
    echo "The console can show this door's live picture, to aim the camera and record people. Whoever has an ssh key"
    read -r -p "to the door could then look through the camera. Allow that? [y/N] " answer || return 0
    [[ ${answer,,} =~ ^y(es)?$ ]] && live_picture=--live-picture || live_picture=--no-live-picture
}

# Prints the door's config, and fails if any door could not run on the new program.
checked_config() {
    "$venv/bin/python" -I "$checkout/scripts/install_config.py" --door "$door" --first-camera "$(first_camera)" \
        ${config:+--config "$config"} ${camera:+--source "$camera"} ${device_id:+--device-id "$device_id"} \
        ${live_picture:+"$live_picture"}
}

# Applies the options to the door that they are for. The argument is its config's text.
configure_door() {
    local file is_new=yes
    ! is_door "$service" || is_new=no
    install_user "$service"
    place <(printf '%s\n' "$1") "/etc/$service/doorface.toml"
    [ -z "$password_file" ] || place "$password_file" "/etc/$service/mqtt-password"
    [ -z "$secret_file" ] || place <(plain_lines "$secret_file") "/etc/$service/event-secret"
    for file in "${key_files[@]}"; do
        given_keys "$file" | key_lines | add_keys "$service"
    done
    if [ -n "$door" ] && [ $is_new = yes ] && [ ${#key_files[@]} = 0 ]; then
        install_user doorface
        restricted_keys doorface | add_keys "$service"
    fi
    [ -z "$local_user" ] || allow_local_user "$service" "$local_user"
    install_unit "$service"
    systemctl --quiet enable "$service.service"
}

# Each door that has a unit, whichever the options were for. One that fails does not hold up the rest.
upgrade_doors() {
    local each doors=() has_failed=no
    for each in $(all_doors); do
        [ -e "$units/$each.service" ] || continue
        doors+=("$each")
        install_user "$each"
        install_credentials "$each"
        install_unit "$each"
    done
    if ! systemd_is_running; then
        echo "$service starts at the next boot."
        return
    fi
    systemctl daemon-reload
    for each in "${doors[@]}"; do
        restart_door "$each" "$([ "$each" = "$service" ] && echo restart || echo try-restart)" || has_failed=yes
    done
    [ $has_failed = no ] || exit 1
}

advise() {
    if [ "$board" = pi ] && ! grep -qsw memory /sys/fs/cgroup/cgroup.controllers; then
        echo "The memory limit does nothing until cgroup_enable=memory joins the line in /boot/firmware/cmdline.txt."
    fi
    if [ ${#key_files[@]} -gt 0 ] && systemd_is_running && ! systemctl --quiet is-active ssh.service ssh.socket; then
        echo "ssh is switched off, so bundles cannot be pushed until: sudo systemctl enable --now ssh"
    fi
    echo "For the console or the site's doors.toml, this door's address is \"$service@$(uname -n)\"."
    echo "Its settings are in /etc/$service/doorface.toml, and the broker's password in /etc/$service/mqtt-password."
    echo "After a change, and to test the door, run:"
    echo "  sudo systemctl restart $service && sudo doorface check${door:+ --door $door}"
}

install_all() {
    local text address wants_door=yes
    ! has_console || wants_console=yes
    if [ $wants_console = yes ]; then
        { ! is_door $console && [ "$service" != $console ]; } || fail "a door and the console cannot both be $console"
        # The console runs the doors that are added in it, and would find the camera taken.
        [ $has_door_option = yes ] || [ -e "$units/doorface.service" ] || wants_door=no
    fi
    [ -z "$door" ] || check_added_door
    [ $wants_door = no ] || offer_live_picture
    install_packages
    mkdir -p $programs
    venv=$(mktemp -d $programs/venv.XXXXXX)
    trap 'rm -rf "$venv"' EXIT
    chmod 755 "$venv"
    build_program
    [ $wants_door = no ] || text=$(checked_config)
    trap - EXIT
    switch_program
    [ $wants_door = no ] || configure_door "$text"
    [ $wants_console = no ] || install_console
    [ $wants_console = no ] || restart_console
    [ $wants_door = no ] || upgrade_doors
    remove_older_programs
    [ $wants_door = no ] || advise
    [ $wants_console = no ] || printf '\nThe console: %s\n' "$address"
}

remove_all() {
    local each
    if [ -n "$door" ]; then
        is_door "$service" || fail "this machine has no added door '$door'"
        remove_door "$service" $action
    else
        for each in $( (echo doorface && all_doors) | sort -u); do remove_door "$each" $action; done
        remove_console $action
        rm -rf $programs /usr/local/bin/doorface
    fi
    systemd_is_running || return 0
    systemctl daemon-reload
    # A unit that had failed would stay listed, and the machine "degraded".
    systemctl reset-failed "$service*"
}

action=install board=$(find_board) key_files=() wants_console=no has_door_option=no
door='' camera='' device_id='' config='' password_file='' secret_file='' local_user='' live_picture='' wheel=''
declare -A variables=(
    [--door]=door [--source]=camera [--device-id]=device_id [--config]=config [--password-file]=password_file
    [--event-secret-file]=secret_file [--local-user]=local_user [--onnxruntime-wheel]=wheel [--board]=board
    [--ssh-key]=key_file
)
while [ $# -gt 0 ]; do
    case $1 in
    --console) wants_console=yes ;;
    --live-picture | --no-live-picture | --pictures) live_picture=$1 has_door_option=yes ;;
    --uninstall) [ $action = purge ] || action=uninstall ;;
    --purge) action=purge ;;
    -h | --help) usage && exit ;;
    *)
        [[ $1 =~ ^--[a-z-]+$ && -n ${variables[$1]:-} ]] || fail "unknown option ${1%%=*}; see --help"
        # Or `--door --purge` would take the second word for an id.
        [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
        [[ $1 =~ ^--(board|onnxruntime-wheel)$ ]] || has_door_option=yes
        if [ "$1" = --ssh-key ]; then key_files+=("$2"); else printf -v "${variables[$1]}" %s "$2"; fi
        shift
        ;;
    esac
    shift
done

# It becomes part of a user's name, which has at most 32 characters.
if [ -n "$door" ] && ! LC_ALL=C grep -zqxE '[a-z0-9][a-z0-9_-]{0,22}' < <(printf %s "$door"); then
    fail "the id for --door must be 1 to 23 small ASCII letters, digits, '_' or '-', such as back"
fi
service=doorface${door:+-$door}
[ $action != install ] || check_input
[ "$(id -u)" = 0 ] || fail "run this with sudo"
if [ $action = install ]; then install_all; else remove_all; fi
