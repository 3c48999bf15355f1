# shellcheck shell=bash disable=SC2154
# Sourced by install.sh: the packages and the program, which all doors of a machine share.

programs=/opt/doorface
kept_wheels=$programs/onnxruntime

is_installed() { [ "$(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

apt_install() {
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@"
}

install_packages() {
    local package missing=() wanted=(python3 python3-venv)
    case $board in
    # Without OpenBLAS, apt's numpy takes the reference BLAS, which is far slower.
    pi) wanted+=(python3-picamera2 libopenblas0-pthread) ;;
    jetson) wanted+=(gstreamer1.0-tools) ;;
    esac
    [ ${#key_files[@]} = 0 ] || wanted+=(openssh-server)
    [ "$wants_console" = no ] || wanted+=(openssh-client)
    [ -z "$local_user" ] || wanted+=(sudo)
    for package in "${wanted[@]}"; do
        is_installed "$package" || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        apt-get update -qq
        apt_install "${missing[@]}"
    fi
    [ "$board" != jetson ] || is_installed nvidia-l4t-gstreamer || install_jetson_plugin
}

# In the version that was flashed, since a later one would pull in part of a newer JetPack.
install_jetson_plugin() {
    local version
    version=$(dpkg-query -Wf '=${Version}' nvidia-l4t-core 2>/dev/null) || true
    { apt-get update -qq && apt_install "nvidia-l4t-gstreamer$version"; } ||
        echo "Warning: a CSI camera does not work until this does: sudo apt install nvidia-l4t-gstreamer" >&2
}

# A board has no compiler. The console's WSDiscovery comes only as source, but is pure Python.
pip_install() { "$venv/bin/pip" install --quiet --no-cache-dir --prefer-binary --use-pep517 "$@"; }

# Into the new folder $venv, so that a failure leaves the running version whole.
build_program() {
    local venv_options=() pinned=() runtime=$wheel
    if [ -z "$runtime" ] && [ -d $kept_wheels ]; then runtime=$(echo $kept_wheels/*.whl); fi
    [ "$runtime" != none ] || runtime=''
    if [ "$board" = pi ]; then
        # picamera2 must match the system's libcamera, and was built for the system's numpy.
        venv_options=(--system-site-packages)
        pinned=("numpy==$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__)')")
    elif [ -n "$runtime" ]; then
        # Many builds for JetPack 6 load only beside numpy 1, and do not say so.
        pinned=("numpy<2; python_version < '3.12'")
    fi
    echo "Installing doorface into $venv"
    /usr/bin/python3 -m venv "${venv_options[@]}" "$venv"
    pip_install "$checkout$([ "$wants_console" = no ] || echo '[console]')" "${pinned[@]}"
    if [ -n "$runtime" ]; then
        # The two packages have different names and the same files.
        "$venv/bin/pip" uninstall --quiet --yes onnxruntime
        pip_install "$(realpath -s -- "$runtime")" "${pinned[@]}" ||
            fail "$runtime does not install here; give --onnxruntime-wheel this JetPack's build, or none"
    fi
}

switch_program() {
    if [ -n "$wheel" ]; then
        # By way of a copy, since it may be the kept wheel itself.
        [ "$wheel" = none ] || install -D -m 644 -t "$venv/kept" -- "$wheel"
        rm -rf $kept_wheels
        [ "$wheel" = none ] || mv "$venv/kept" $kept_wheels
    fi
    ln -sfn "$venv" $programs/next
    mv -T $programs/next $programs/current
    ln -sfn $programs/current/bin/doorface /usr/local/bin/doorface
}

remove_older_programs() {
    local old
    for old in "$programs"/venv.*; do
        [ "$old" = "$venv" ] || rm -rf "$old"
    done
}
