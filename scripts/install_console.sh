# shellcheck shell=bash disable=SC2154
# Sourced by install.sh: the console's unit, user and folder, and its route to the doors that have units of their own.

console=doorface-console
console_home=/var/lib/$console

has_console() { [ -e "$units/$console.service" ] && ! is_door $console; }

as_console() { runuser -u $console -- env -C $console_home HOME=$console_home "$programs/current/bin/$1" "${@:2}"; }

install_console() {
    local group each
    for group in render gpio $console; do getent group "$group" >/dev/null || groupadd --system "$group"; done
    getent passwd $console >/dev/null ||
        useradd --system --gid $console --home-dir $console_home --no-create-home --shell /usr/sbin/nologin $console
    install -d -m 700 -o $console -g $console $console_home
    runuser -u $console -- mkdir -p -m 700 $console_home/site
    ln -sfn "$programs/current/bin/doorface-train" /usr/local/bin/doorface-train
    install -D -m 644 "$checkout/systemd/$console.service" "$units/$console.service"
    [ "$board" != jetson ] || install -D -m 644 "$checkout/systemd/jetson.conf" "$units/$console.service.d/jetson.conf"
    systemctl --quiet enable $console.service
    for each in $(all_doors); do
        [ ! -e "$units/$each.service" ] || install_link "$each"
    done
    as_console python -m doorface_trainer.console.work.models site
}

# The console's sandbox forbids sudo, so systemd starts `doorface sync` for whoever may open this socket.
install_link() {
    sed "s/@DOOR@/$1/g" "$checkout/systemd/link.socket" >"$units/$1.link.socket"
    sed "s/@DOOR@/$1/g" "$checkout/systemd/link@.service" >"$units/$1.link@.service"
    systemctl --quiet enable "$1.link.socket"
}

remove_link() {
    [ -e "$units/$1.link.socket" ] || return 0
    ! systemd_is_running || systemctl stop "$1.link.socket" "$1.link@*.service"
    systemctl --quiet disable "$1.link.socket"
    rm -f "$units/$1.link.socket" "$units/$1.link@.service"
}

restart_console() {
    local each
    # Before the console starts, so that only one of the two makes the certificate and the key.
    address=$(as_console doorface-train console --show-address 2>&1) || fail "$console cannot start: $address"
    systemd_is_running || { echo "$console starts at the next boot." && return; }
    systemctl daemon-reload
    for each in $(all_doors); do
        [ ! -e "$units/$each.link.socket" ] || systemctl start "$each.link.socket"
    done
    systemctl restart $console.service || fail "$console did not start; see: journalctl -u $console"
}

# The argument is `uninstall` or `purge`.
remove_console() {
    if has_console; then
        ! systemd_is_running || systemctl stop $console.service
        systemctl --quiet disable $console.service
        rm -rf "$units/$console.service" "$units/$console.service.d/jetson.conf" "/var/cache/$console"
    fi
    rm -f /usr/local/bin/doorface-train
    { getent passwd $console >/dev/null && ! is_door $console; } || return 0
    if [ "$1" = purge ]; then
        rm -rf "$units/$console.service.d" "${console_home:?}"
        userdel $console
        ! getent group $console >/dev/null || groupdel $console
        echo "$console is removed, with its site folder and its doors."
    else
        echo "$console is removed. Its site folder and its doors' data in $console_home stay; --purge erases them."
    fi
}
