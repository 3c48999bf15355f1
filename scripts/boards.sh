# shellcheck shell=bash disable=SC2154
# Sourced by check-wheels and test-arm: what pip picks on each supported system.

# Runs `pip install` as on a system. Further arguments go to pip.
# A Pi keeps the numpy that apt installs, and a Jetson with a GPU wheel keeps numpy 1.
# pip reads markers by its own Python, so tomli is named.
pip_install_for() {
    local python glibc pins minor platforms=(--platform manylinux2014_aarch64)
    case $1 in
    bookworm) python=3.11 glibc=36 pins=(numpy==1.24.2) ;;
    trixie) python=3.13 glibc=41 pins=(numpy==2.2.4) ;;
    jetpack) python=3.10 glibc=35 pins=(tomli) ;;
    jetpack-gpu) python=3.10 glibc=35 pins=(tomli "numpy<2") ;;
    *) echo "Unknown system: $1" >&2 && return 1 ;;
    esac
    shift
    for ((minor = 17; minor <= glibc; minor++)); do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
    pip install --ignore-installed --no-warn-conflicts --only-binary :all: --python-version "$python" "${platforms[@]}" \
        "$@" "${pins[@]}"
}
