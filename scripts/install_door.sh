# shellcheck shell=bash disable=SC2154
# Sourced by install.sh: what each door has of its own. A door's unit, user and folders share one name, which is
# `doorface` or `doorface-ID`, and is the first argument of most functions. doorface.service.installed reads this layout.

units=/etc/systemd/system

systemd_is_running() { [ -d /run/systemd/system ]; }

keys_file() { echo "/etc/$1/login/.ssh/authorized_keys"; }

# Found by their users, since a copy of a config's folder is no door.
all_doors() { getent passwd | awk -F: '$1 ~ /^doorface(-|$)/ && $6 == "/etc/" $1 "/login" { print $1 }'; }

# Prints a file's lines, without comments or what Windows adds.
plain_lines() { sed -e '1s/^\xEF\xBB\xBF//' -e 's/[[:space:]]*$//' -e '/^#/d' -e '/^$/d' -- "$1"; }

# The service's user is also the technician's login.
install_user() {
    getent group render >/dev/null || groupadd --system render
    getent group gpio >/dev/null || groupadd --system gpio
    getent group "$1" >/dev/null || groupadd --system "$1"
    # The password '*' matches nothing, whereas sshd may refuse a locked account its keys too.
    getent passwd "$1" >/dev/null ||
        useradd --system --gid "$1" --home-dir "/etc/$1/login" --no-create-home --shell /bin/sh --password '*' "$1"
    install -d -m 755 "/etc/$1" "/etc/$1/login"
    # `doorface sync` may change the keys. The service may not: its sandbox makes /etc read-only.
    install -d -m 700 -o "$1" -g "$1" "/var/lib/$1" "/etc/$1/login/.ssh"
    [ ! -e "$(keys_file "$1")" ] || chown --no-dereference "$1:$1" "$(keys_file "$1")"
    runuser -u "$1" -- touch "$(keys_file "$1")"
    runuser -u "$1" -- chmod 600 "$(keys_file "$1")"
}

# Takes lines of authorized_keys on standard input. Root never writes in a folder that the door's user controls.
add_keys() {
    local line lines key
    lines=$(runuser -u "$1" -- cat "$(keys_file "$1")" </dev/null)
    while IFS= read -r line; do
        [[ $line =~ AAAA[A-Za-z0-9+/=]+ ]] && key=${BASH_REMATCH[0]} || key=$line
        [[ $lines == *"$key"* ]] || lines+=${lines:+$'\n'}$line
    done
    [ -z "$lines" ] || runuser -u "$1" -- tee "$(keys_file "$1")" <<<"$lines" >/dev/null
}

# Turns public keys on standard input into restricted lines.
key_lines() {
    "$venv/bin/python" -I -c 'import sys
from doorface.service.installed import key_line
for key in sys.stdin: print(key_line(key.strip()))'
}

restricted_keys() { runuser -u "$1" -- grep -F '/doorface sync' "$(keys_file "$1")" || true; }

allow_local_user() {
    local rule="$2 ALL=($1) NOPASSWD: /usr/local/bin/doorface sync" file=/etc/sudoers.d/$1
    grep -qsxF -- "$rule" "$file" || echo "$rule" >>"$file"
    chmod 440 "$file"
}

# Copies a file into place, for root alone, and never leaves half of it.
place() {
    install -m 600 -- "$1" "$2.new"
    mv -T "$2.new" "$2"
}

# systemd does not start a service whose credential is missing. A secret that exists is never replaced: the hub has it.
install_credentials() {
    [ -e "/etc/$1/mqtt-password" ] || install -m 600 /dev/null "/etc/$1/mqtt-password"
    if [ ! -s "/etc/$1/event-secret" ]; then
        place <(/usr/bin/python3 -c 'import secrets; print(secrets.token_hex(32))') "/etc/$1/event-secret"
        echo "To unlock with Home Assistant, give the unlock blueprint this door's secret: sudo cat /etc/$1/event-secret"
    fi
    # The config may hold a camera's password.
    chown "root:$1" "/etc/$1/doorface.toml"
    chmod 640 "/etc/$1/doorface.toml"
    chmod 600 "/etc/$1/mqtt-password" "/etc/$1/event-secret"
}

install_unit() {
    install -D -m 644 "$checkout/systemd/doorface.service" "$units/$1.service"
    [ "$board" != jetson ] || install -D -m 644 "$checkout/systemd/jetson.conf" "$units/$1.service.d/jetson.conf"
}

# The second argument is `restart`, or `try-restart` to leave a stopped door stopped.
restart_door() {
    local status
    if systemctl "$2" "$1.service"; then
        status=$(systemctl show --value --property StatusText "$1.service")
        echo "$1 is $(systemctl is-active "$1.service")${status:+: $status}"
    else
        echo "Error: $1 did not start; see: journalctl -u $1" >&2
        return 1
    fi
}

# The second argument is `uninstall` or `purge`.
remove_door() {
    remove_link "$1"
    if [ -e "$units/$1.service" ]; then
        ! systemd_is_running || systemctl stop "$1.service"
        systemctl --quiet disable "$1.service"
    fi
    rm -rf "$units/$1.service" "$units/$1.service.d/jetson.conf" "/var/cache/$1"
    if [ "$2" = purge ]; then
        rm -rf "$units/$1.service.d" "/etc/${1:?}" "/var/lib/${1:?}" "/etc/sudoers.d/$1"
        ! getent passwd "$1" >/dev/null || userdel "$1"
        ! getent group "$1" >/dev/null || groupdel "$1"
        echo "$1 is removed, with its config and the residents' data."
    else
        echo "$1 is removed. The config in /etc/$1 and the residents' data in /var/lib/$1 stay; --purge erases them."
    fi
}
