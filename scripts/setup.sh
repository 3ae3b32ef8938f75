# The set-up that scripts/demo, scripts/test and .ci/ share. Source it; it changes to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV=$PWD/.venv
BUILD=$PWD/build

say() { echo "== $*"; }
fail() { echo "error: $*" >&2; exit 1; }

# Installs those of the Debian packages that are missing. If it cannot, it says how to, and returns 1.
install_system_packages() {
    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    if command -v apt-get >/dev/null && { ((EUID == 0)) || command -v sudo >/dev/null; }; then
        say "Installing ${missing[*]}"
        # One broken source fails the update, though the packages may well be in the others.
        "${as_root[@]}" apt-get update -qq || true
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null && return 0
    fi
    echo "Cannot install ${missing[*]}. On Debian or Ubuntu, run as root: apt-get install ${missing[*]}" >&2
    return 1
}

# Makes .venv from $PYTHON, by default python3, with the build tools, and puts it first on the PATH.
prepare_venv() {
    if [ ! -e "$VENV/.ready" ]; then
        local python=${PYTHON:-python3} name
        command -v "${CXX:-c++}" >/dev/null || install_system_packages g++ || fail "a C++17 compiler is needed"
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            fail "Python 3.11 or later is needed. Name one, as in: PYTHON=python3.12 $0"
        name=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
        "$python" -c 'import ensurepip' 2>/dev/null ||
            install_system_packages "$name-venv" || fail "$python cannot make virtual environments"
        [ -e "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
            install_system_packages "$name-dev" || fail "$python has no C headers"
        say "Making $VENV"
        "$python" -m venv --upgrade-deps "$VENV" >/dev/null
        touch "$VENV/.ready"
    fi
    export PATH=$VENV/bin:$PATH
    python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
        pip install --quiet cmake ninja --requirement /dev/stdin
}

# Installs OpenMM's CUDA platform if there is an NVIDIA driver.
install_cuda_platform() {
    local driver capability major requirements
    driver=$(nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA[A-Z ]* Version: *([0-9]+\.[0-9]+).*/\1/p') || return 0
    major=${driver%.*}
    if ((major < 12)); then
        echo "Not using CUDA: OpenMM needs a driver for CUDA 12 or later, and this one is for '$driver'." >&2
        return
    fi
    capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -n | head -n 1)
    # A driver refuses code from a newer NVRTC than itself, and CUDA 13 has dropped the GPUs before Turing.
    if ((major >= 13 && capability >= 75)); then
        requirements=("openmm[cuda13]" "nvidia-cuda-nvrtc<=$driver.999")
    else
        requirements=("openmm[cuda12]" "nvidia-cuda-nvrtc-cu12<=$driver.999")
    fi
    say "Installing ${requirements[*]} for the NVIDIA driver"
    pip install --quiet "${requirements[@]}"
}

# Builds in build/main, and installs into .venv so that edits to Python files apply at once.
# usage: install_package .[EXTRAS] [PIP OPTIONS]
install_package() {
    prepare_venv
    say "Building and installing openmm-density. The first time takes a few minutes"
    pip install --quiet --no-build-isolation --editable "$@" --config-settings=build-dir="$BUILD/main" \
        --config-settings=cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
    install_cuda_platform
}

install_test_libraries() {
    echo '#include <gtest/gtest.h>' | "${CXX:-c++}" -std=c++17 -x c++ -E - >/dev/null 2>&1 ||
        install_system_packages libgtest-dev || fail "the C++ tests need GoogleTest"
    compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null ||
        install_system_packages pocl-opencl-icd || echo "Without an OpenCL driver, its tests are skipped." >&2
}

install_package_and_tests() {
    install_test_libraries
    install_package '.[test]' --config-settings=cmake.define.DENSITY_BUILD_TESTS=ON
}

# Puts PLUMED and APBS, which some tests compare with, last on the PATH. They come from conda-forge.
install_peers() {
    local conda
    export PATH=$PATH:$BUILD/peers/bin
    if command -v plumed >/dev/null && command -v apbs >/dev/null; then
        return
    elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
        say "Installing PLUMED and APBS"
        "$conda" create --yes --quiet --prefix "$BUILD/peers" --override-channels --channel conda-forge \
            plumed apbs >/dev/null
    else
        echo "Without micromamba, mamba or conda to install PLUMED and APBS, the tests against them are skipped." >&2
    fi
}
