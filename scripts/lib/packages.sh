# shellcheck shell=bash
# Installing what the scripts need on Debian and Ubuntu. Source this file.

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so install these yourself if a step fails: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    # One broken third-party source should not stop us: the installation fails if it matters.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

has_recent_rust() {
    local needed have
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    have=$(rustc --version 2>/dev/null | cut -d' ' -f2) || return
    printf '%s\n' "$needed" "$have" | sort -C -V
}

# Installs a compiler for the current user, unless a recent one is there. Run it in the checkout.
install_rust() {
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    has_recent_rust && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has_recent_rust && return
    echo "Installing Rust with rustup" >&2
    if command -v rustup >/dev/null; then
        rustup toolchain install stable
    else
        install_packages ca-certificates curl
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
    fi
    export RUSTUP_TOOLCHAIN=stable
}

# What building and running pixelfuzz needs.
install_basics() {
    install_packages gcc libc6-dev xvfb fonts-dejavu-core dbus-daemon qemu-user
    install_rust
}
