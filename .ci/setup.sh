# What the slow stages share, which build the sources anew. Source it; it changes to the repository's root.

source "$(dirname "${BASH_SOURCE[0]}")/../scripts/setup.sh"

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Configures and builds with plain CMake, against the OpenMM in .venv.
# usage: build_with_cmake FOLDER [CMAKE OPTIONS]
build_with_cmake() {
    cmake -S . -G Ninja -B "$@" -DPython_EXECUTABLE="$VENV/bin/python" --log-level=WARNING
    cmake --build "$1" -- --quiet
}

# Makes $SCRATCH, a folder outside the checkout that lasts as long as the stage.
make_scratch() {
    SCRATCH=$(mktemp -d)
    trap 'rm -rf "$SCRATCH"' EXIT
}
