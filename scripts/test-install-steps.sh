# shellcheck shell=bash
# The steps of scripts/test-install, which runs this inside its root. systemd does not run there, so each door is
# started by hand, from what its unit says.
set -euo pipefail
[ "$0" = /src/new/scripts/test-install-steps.sh ] || { echo "Run scripts/test-install instead." >&2 && exit 1; }
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
set -E

board=$1
bundle=/src/new/tests/kept/format-1.doorface bundle_id=1bdb7ecadb4c
python=/opt/doorface/current/bin/python
cd "$(mktemp -d)"

step() { echo "== $*"; }
installer() { /src/new/scripts/install.sh --board "$board" "$@"; }
is() { [ "$1" = "$2" ] || { echo "Expected '$2', not '$1'" >&2 && return 1; }; }
has() { grep -qF -- "$2" <<<"$1" || { echo "Expected '$2' in: $1" >&2 && return 1; }; }
lacks() { ! grep -qF -- "$2" <<<"$1" || { echo "Did not expect '$2' in: $1" >&2 && return 1; }; }
fails() { ! "$@" >/dev/null 2>&1; }
refuses() { local said && ! said=$("${@:2}" 2>&1) && has "$said" "$1"; }
owner_and_mode() { stat -c '%U:%G %a' "$1"; }
kept_by() { find "/etc/$1" "/var/lib/$1" -type f ! -name event-secret -print0 | sort -z | xargs -0 sha256sum; }
unit_says() { sed -n "s/^$2=//p" "/etc/systemd/system/$1.service" | sed "s/%N/$1/g"; }

# Through a real sshd, which ssh starts on a pipe.
over_ssh() {
    ssh -F none -i "$1" -o BatchMode=yes -o StrictHostKeyChecking=no -o LogLevel=ERROR \
        -o ProxyCommand='/usr/sbin/sshd -i' "$2@front" "${3:-doorface sync}"
}
# A link's request for the door's log. A door stops answering when the input ends.
request() {
    $python -c "
import sys
from doorface.files.framing import frame
from doorface.link.messages import GREETING, GetLog
sys.stdout.buffer.write(GREETING + frame({'number': 0, 'request': GetLog()}))"
    sleep 20
}
describe() { request | over_ssh "$@" | tr -cd '[:print:]'; }

start_door() {
    local user credential variables
    user=$(unit_says "$1" User)
    install -d -m 700 -o "$user" "/run/$(unit_says "$1" RuntimeDirectory)" "/run/credentials/$1"
    for credential in $(unit_says "$1" LoadCredential); do
        install -m 400 -o "$user" "${credential#*:}" "/run/credentials/$1/${credential%%:*}"
    done
    variables="$(unit_says "$1" Environment) CREDENTIALS_DIRECTORY=/run/credentials/$1 LOGNAME=$user NOTIFY_SOCKET=/run/none"
    # shellcheck disable=SC2046,SC2086
    setpriv --reuid "$user" --regid "$user" --init-groups env -C / $variables $(unit_says "$1" ExecStart) &>"$1.log" &
    for _ in {1..600}; do
        [ ! -S "/run/$1/camera.sock" ] || return 0
        sleep 0.2
    done
    cat "$1.log" >&2
    return 1
}

# An empty package, in a local repository, for one that only the board's own repository has.
stand_in() {
    mkdir -p "$1/DEBIAN" /srv/apt
    printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: stand-in\nDepends: %s\n' "$@" >"$1/DEBIAN/control"
    dpkg-deb --build "$1" "/srv/apt/$1_$2.deb" >/dev/null
    printf '%s\nFilename: ./%s\nSize: %s\nSHA256: %s\n\n' "$(cat "$1/DEBIAN/control")" "$1_$2.deb" \
        "$(stat -c %s "/srv/apt/$1_$2.deb")" "$(sha256sum <"/srv/apt/$1_$2.deb" | cut -d' ' -f1)" >>/srv/apt/Packages
}

step "Prepare a $board"
stand_in python3-picamera2 1 'python3-numpy, python3-av'
stand_in gstreamer1.0-tools 1 dash
for version in 36.4.0 36.5.0; do
    stand_in nvidia-l4t-core $version dash
    stand_in nvidia-l4t-gstreamer $version "nvidia-l4t-core (= $version)"
done
echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list.d/stand-ins.list
[ "$board" != jetson ] || dpkg -i /srv/apt/nvidia-l4t-core_36.4.0.deb >/dev/null
mkdir -p /run/sshd
for name in technician stranger; do ssh-keygen -q -t ed25519 -N '' -f $name; done
useradd household
echo 'front password' >password
printf '%s\n' '# Written by the household' 'source = "/srv/front.avi"' 'sightings = true' 'discovery_prefix = "ha"' >first.toml

step "Install the release, with a bundle, a revocation and a sighting"
/src/released/scripts/install.sh --board "$board" --config first.toml --password-file password --ssh-key technician.pub
doorface install $bundle
doorface revoke cleo
$python -c "
import cv2, numpy
for name, size in ('front', (160, 120)), ('back', (192, 144)):
    video = cv2.VideoWriter(f'/srv/{name}.avi', cv2.VideoWriter_fourcc(*'MJPG'), 5, size)
    for index in range(3000):
        video.write(numpy.full((*size[::-1], 3), 120 + index % 2, numpy.uint8))
    video.release()
cv2.imwrite('sighting.jpg', numpy.zeros((64, 64, 3), numpy.uint8))"
sighting=/var/lib/doorface/sightings/$(date -u +%Y%m%dT%H%M%SZ)-1.anna.jpg
install -d -m 700 -o doorface -g doorface "${sighting%/*}"
install -m 600 -o doorface -g doorface sighting.jpg "$sighting"
before=$(kept_by doorface) released_program=$(readlink /opt/doorface/current)

step "Upgrade"
options=()
if [ "$board" = jetson ]; then
    # An older CPU build stands for the GPU's.
    /opt/doorface/current/bin/pip download --quiet --no-deps onnxruntime==1.20.1
    options=(--onnxruntime-wheel onnxruntime-1.20.1-*.whl)
fi
said=$(installer "${options[@]}")
rm -f ./*.whl
is "$(kept_by doorface)" "$before"
[ ! -e "$released_program" ]
secret=$(cat /etc/doorface/event-secret)
[[ $secret =~ ^[0-9a-f]{64}$ ]]
has "$said" "sudo cat /etc/doorface/event-secret"
lacks "$said" "$secret"
is "$(owner_and_mode /etc/doorface/event-secret)" "root:root 600"
is "$(owner_and_mode /etc/doorface/login/.ssh/authorized_keys)" "doorface:doorface 600"
has "$(doorface info)" $bundle_id
has "$(doorface info | grep revoked)" cleo
has "$(describe technician doorface)" $bundle_id
case $board in
pi)
    has "$(update-alternatives --query "libblas.so.3-$(uname -m)-linux-gnu" | grep ^Value)" openblas
    is "$($python -c 'import numpy; print(numpy.__file__)')" /usr/lib/python3/dist-packages/numpy/__init__.py
    $python -c "import av; assert av.__file__.startswith('/opt/'), av.__file__
assert next(av.open('/srv/front.avi').decode()).to_ndarray(format='bgr24').shape == (120, 160, 3)"
    ;;
jetson) is "$(dpkg-query -Wf '${Version} ' nvidia-l4t-core nvidia-l4t-gstreamer)" "36.4.0 36.4.0 " ;;
esac

step "Refuse a second door with the first one's id, and change nothing"
program=$(readlink /opt/doorface/current)
refuses "needs a camera" installer --door back
refuses "would share the id 'front'" installer --door front --source /srv/back.avi
is "$(echo /opt/doorface/venv.*) $(echo /etc/doorface*)" "$program /etc/doorface"

step "Add a second door at a terminal, and accept the live picture"
cp -a /etc/doorface /etc/doorface-backup
# From here on systemd seems to run, and what it is asked is noted.
mkdir -p /run/systemd/system
cat >/usr/local/bin/systemctl <<'END'
#!/bin/sh
case "$*" in *enable* | *disable*) SYSTEMD_OFFLINE=1 exec /bin/systemctl "$@" ;; esac
echo "$*" >>/run/asked
END
chmod +x /usr/local/bin/systemctl
said=$(script -qec "/src/new/scripts/install.sh --board $board --door back --source /srv/back.avi --local-user household" /dev/null <<<y)
has "$said" "Allow that?"
is "$(grep -E 'reload|restart' /run/asked | xargs)" "daemon-reload try-restart doorface.service restart doorface-back.service"
is "$(kept_by doorface)" "$before"
is "$(cat /etc/doorface/event-secret)" "$secret"
lacks "$(cat /etc/doorface-back/event-secret)" "$secret"
is "$(grep '^[a-z]' /etc/doorface-back/doorface.toml | sort | xargs)" \
    "device_id = back discovery_prefix = ha live_picture = true source = /srv/back.avi"
is "$(cd /etc/systemd/system/multi-user.target.wants && echo doorface*)" "doorface-back.service doorface.service"
systemd-analyze verify --recursive-errors=no /etc/systemd/system/doorface{,-back}.service
fails runuser -u doorface-back -- cat /etc/doorface/doorface.toml
fails runuser -u doorface-back -- ls /var/lib/doorface

step "Reach each door's own store, by option and over ssh"
has "$(doorface info --door back)" "none is installed"
lacks "$(describe technician doorface-back)" $bundle_id
doorface install --door back $bundle
doorface revoke --door back anna
is "$(doorface info --door back | grep revoked | xargs)" "revoked anna"
is "$(doorface info --door front | grep revoked | xargs)" "revoked cleo"
has "$(doorface info 2>&1)" "--door back"
refuses "its doors are front, back" doorface info --door backup
has "$(describe technician doorface-back)" $bundle_id
is "$(request | runuser -u household -- sudo -n -u doorface-back /usr/local/bin/doorface sync | tr -cd '[:print:]')" \
    "$(describe technician doorface-back)"
refuses "Permission denied" describe stranger doorface-back
refuses "only for" over_ssh technician doorface-back id

step "Run both doors, and check each"
start_door doorface
start_door doorface-back
said=$(doorface check || true)
for text in "this door is 'front'" "160x120" "with CPUExecutionProvider" "$bundle_id"; do has "$said" "$text"; done
said=$(doorface check --door back || true)
echo "$said"
for text in "this door is 'back'" "192x144" "$bundle_id"; do has "$said" "$text"; done
[ "$board" != jetson ] || has "$said" "onnxruntime 1.20.1"
for pid in $(jobs -p); do kill "$pid" && wait "$pid"; done
lacks "$(cat doorface.log doorface-back.log)" Traceback
cmp "$sighting" sighting.jpg

step "Remove the second door, then the program, then everything"
before=$(kept_by doorface) back=$(kept_by doorface-back)
installer --door back --uninstall
is "$(grep stop /run/asked)" "stop doorface-back.service"
is "$(cd /etc/systemd/system && echo doorface*.service)" doorface.service
has "$(doorface info)" $bundle_id
installer --uninstall
is "$(find /opt /usr/local/bin /etc/systemd -name 'doorface*' ! -name '*.d')" ""
is "$(kept_by doorface) $(kept_by doorface-back)" "$before $back"
installer --purge
is "$(find /etc /var/lib /var/cache -name 'doorface*' -prune)" /etc/doorface-backup
is "$(cat /etc/passwd /etc/group | grep -c doorface || true)" 0
echo "All steps passed."
