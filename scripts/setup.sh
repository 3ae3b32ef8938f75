# The set-up that scripts/ and .ci/ share. Source it; it changes to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
VENV=${DENSITY_VENV:-$PWD/.venv}
BUILD=${DENSITY_BUILD:-$PWD/build}
# Many tests start a new Python, which would otherwise compile every module that it imports.
unset PYTHONDONTWRITEBYTECODE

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

# Prints lists of requirements from pyproject.toml, which are named by their dotted keys.
list_requirements() {
    python -c '
import functools, sys, tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
for key in sys.argv[1:]:
    print(*functools.reduce(dict.__getitem__, key.split("."), project), sep="\n")' "$@"
}

# Prints the minor versions of OpenMM that the project supports, oldest first.
list_openmm_versions() {
    python -c '
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["tool"]["dynamic-metadata"][0]["supported"], sep="\n")'
}

# Installs Python packages into $VENV. uv takes seconds where pip takes minutes. Arguments go to `uv pip install`.
install_python_packages() {
    VIRTUAL_ENV=$VENV uv pip install --quiet "$@"
}

# Installs the lists that list_requirements takes.
install_requirements() {
    list_requirements "$@" | install_python_packages --requirement -
}

# Makes $VENV from $PYTHON, by default python3, with the build tools and OpenMM, and puts it first on the PATH.
prepare_venv() {
    if [ ! -x "$VENV/bin/uv" ]; then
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
        "$python" -m venv "$VENV"
        "$VENV/bin/pip" install --quiet --disable-pip-version-check uv
    fi
    export PATH=$VENV/bin:$PATH
    # uv reads none of pip's settings, and a site may allow only its own mirror.
    local index
    index=${PIP_INDEX_URL:-$(pip config get global.index-url 2>/dev/null || true)}
    [ -z "$index" ] || export UV_INDEX_URL=${UV_INDEX_URL:-$index}
    { list_requirements build-system.requires; list_requirements project.dependencies | grep '^openmm'; } |
        install_python_packages --requirement - cmake ninja 'pip>=25'
}

# Installs OpenMM's CUDA platform if there is an NVIDIA driver, and then sets CUDA_MAJOR to 12 or 13.
# With the argument "tests", it also installs the libraries that the tests hand device arrays to.
install_cuda_platform() {
    local driver capability requirements libraries
    driver=$(nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA[A-Z ]* Version: *([0-9]+\.[0-9]+).*/\1/p') || return 0
    if ((${driver%.*} + 0 < 12)); then
        echo "Not using CUDA: OpenMM needs a driver for CUDA 12 or later, and this one is for '$driver'." >&2
        return
    fi
    capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d . | sort -n | head -n 1)
    # A driver refuses code from a newer NVRTC than itself, and CUDA 13 has dropped the GPUs before Turing.
    if ((${driver%.*} >= 13 && capability >= 75)); then
        export CUDA_MAJOR=13
        requirements=("openmm[cuda13]" "nvidia-cuda-nvrtc<=$driver.999")
        libraries=(torch cupy-cuda13x)
    else
        export CUDA_MAJOR=12
        requirements=("openmm[cuda12]" "nvidia-cuda-nvrtc-cu12<=$driver.999")
        libraries=("torch<2.11" cupy-cuda12x)
    fi
    [ "${1:-}" != tests ] || requirements+=("${libraries[@]}" nvidia-ml-py)
    say "Installing ${requirements[*]} for the NVIDIA driver"
    install_python_packages "${requirements[@]}"
}

# Builds in $BUILD/main, and installs into $VENV so that edits to Python files apply at once. Arguments go to pip.
build_package() {
    say "Building and installing openmm-density. The first time takes a few minutes"
    pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable . "$@" \
        --config-settings=build-dir="$BUILD/main" --config-settings=cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
}

install_package() {
    prepare_venv
    install_requirements project.dependencies
    install_cuda_platform
    build_package
}

install_test_libraries() {
    echo '#include <gtest/gtest.h>' | "${CXX:-c++}" -std=c++17 -x c++ -E - >/dev/null 2>&1 ||
        install_system_packages libgtest-dev || fail "the C++ tests need GoogleTest"
    # PoCL is a driver, and does not bring the library that programs load drivers with.
    local missing=()
    compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || missing+=(pocl-opencl-icd)
    "${PYTHON:-python3}" -c 'import ctypes; ctypes.CDLL("libOpenCL.so.1")' 2>/dev/null || missing+=(ocl-icd-libopencl1)
    install_system_packages "${missing[@]}" || echo "Without an OpenCL driver, its tests cannot run." >&2
}

# Installs PLUMED and APBS, which some tests compare with, from conda-forge.
install_peers() {
    local conda
    if command -v plumed >/dev/null && command -v apbs >/dev/null; then
        return
    elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
        say "Installing PLUMED and APBS"
        "$conda" create --yes --quiet --prefix "$BUILD/peers" --override-channels --channel conda-forge \
            plumed apbs >/dev/null
    else
        echo "Without micromamba, mamba or conda to install PLUMED and APBS, the tests against them cannot run." >&2
    fi
}

# Installs the package with its tests and all that they need. The scripts that the caller then starts do not repeat it.
install_package_and_tests() {
    [ "${DENSITY_INSTALLED:-}" != "$VENV" ] || return 0
    export PATH=$PATH:$BUILD/peers/bin
    install_peers &
    local peers=$!
    install_test_libraries
    prepare_venv
    install_requirements project.dependencies project.optional-dependencies.test
    install_cuda_platform tests
    build_package --config-settings=cmake.define.DENSITY_BUILD_TESTS=ON
    wait "$peers" || echo "PLUMED and APBS could not be installed, so the tests against them cannot run." >&2
    export DENSITY_INSTALLED=$VENV
}

# Starts a command beside the caller. finish_stages shows its output.
declare -A stages=()
start_stage() {
    mkdir -p "$BUILD/logs"
    (
        status=0 SECONDS=0
        "${@:2}" || status=$?
        say "$1 took $SECONDS s"
        exit $status
    ) >"$BUILD/logs/$1" 2>&1 &
    stages[$1]=$!
}

# Runs a command in the foreground. finish_stages reports if it failed.
failed_stages=()
run_stage() {
    local started=$SECONDS
    say "$1"
    "${@:2}" || failed_stages+=("$1")
    say "$1 took $((SECONDS - started)) s"
}

# Waits for the stages that are running, and fails if any stage has.
finish_stages() {
    local name
    for name in "${!stages[@]}"; do
        wait "${stages[$name]}" || failed_stages+=("$name")
        say "$name"
        cat "$BUILD/logs/$name"
    done
    stages=()
    ((${#failed_stages[@]} == 0)) || fail "these stages failed: ${failed_stages[*]}"
}
