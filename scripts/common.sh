# shellcheck shell=bash
# What the scripts in this folder share. They source it; it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# Downloads that only the checks need stay out of the user's own folders.
tools=$target/tools

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# This checkout's `cargo fatbin`.
fatbin() {
    cargo run --quiet --package cargo-fatbin -- "$@"
}

# Exports NVCC: the toolkit that builds would choose, installed first if there is none.
use_toolkit() {
    step "Build cargo-fatbin and find a CUDA toolkit"
    cargo build --package cargo-fatbin
    NVCC=$(fatbin setup)
    export NVCC
}

# Prints the nvcc of one release, installed where it does not become the user's default.
private_toolkit() {
    (unset NVCC && XDG_DATA_HOME=$tools fatbin setup "$1")
}

has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} ]] ||
        compgen -G '/usr/lib/llvm*/lib/libclang.so*' >/dev/null ||
        compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

# Sets `packages` to the cargo arguments for every package that this machine can build.
select_packages() {
    packages=(--workspace)
    has_libclang && return
    local names name
    names=$(python3 scripts/needs_libclang.py)
    for name in $names; do
        packages+=(--exclude "$name")
    done
}

# Always with the same arguments, so that another toolkit rebuilds only the crates that hold kernels.
run_tests() {
    local features=()
    ! has_libclang || features=(--features fatbin-build/bindgen)
    cargo test "${packages[@]}" "${features[@]}" --no-fail-fast "$@"
}

report_left_out() {
    has_libclang && return
    echo "NOT RUN, for lack of libclang (the package libclang-dev): the tests of the bindgen feature," \
        "and these packages: $(python3 scripts/needs_libclang.py | xargs)"
}
