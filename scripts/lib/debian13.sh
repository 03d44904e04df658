# shellcheck shell=bash
# Running the core of the end-to-end tests in Debian 13. Source this file after packages.sh.

debian13=$PWD/target/debian13
debian13_packages=(
    bubblewrap dbus-daemon fonts-dejavu-core g++ git libadwaita-1-dev libgtk-3-dev libgtk-4-dev libsqlite3-dev
    libxcb1-dev libxml2-utils mate-calc openbox pkgconf python3-tk qt6-base-dev qt6-qpa-plugins qtbase5-dev xdotool xvfb
    foot jq libegl1 libsdl2-dev qt6-wayland qtwayland5 sway
)

# Prints the Debian mirror that this machine's apt uses, if it uses one.
debian_mirror() {
    # shellcheck disable=SC2016 # The variable is apt's.
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# Builds the root with mmdebstrap, unless it is there with the same packages.
build_debian13() {
    [[ $(cat "$debian13/packages" 2>/dev/null) != "${debian13_packages[*]}" ]] || return 0
    echo "Building Debian 13 in $debian13" >&2
    install_packages bubblewrap debian-archive-keyring mmdebstrap uidmap
    local command=(as_root mmdebstrap --mode=root) mirror line
    if [[ $EUID != 0 ]] && mmdebstrap --unshare-helper true 2>/dev/null; then
        command=(mmdebstrap --mode=unshare)
    fi
    [[ -n $(debian_mirror) ]] || as_root apt-get update -qq || true
    mirror=$(debian_mirror)
    # A mirror may need this machine's proxy, or its tolerance of old indexes.
    while read -r line; do
        command+=("--aptopt=$line")
    done < <(apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until})
    rm -rf "$debian13"
    mkdir -p "$debian13/root"
    # The files go through tar so that they belong to the user, who can then delete them.
    "${command[@]}" --quiet --variant=essential --format=tar --include="${debian13_packages[*]}" \
        --aptopt='Acquire::Retries "5"' --dpkgopt=force-unsafe-io \
        --dpkgopt=path-exclude=/usr/share/{doc,gir-1.0,help,locale,man}/'*' trixie - ${mirror:+"$mirror"} |
        tar -x -C "$debian13/root" --no-same-owner ./etc ./usr ./var
    echo "${debian13_packages[*]}" >"$debian13/packages"
}

# in_debian13 BUILD_FOLDER COMMAND...: runs a command there, with the checkout and Cargo's build folder in
# their usual places. The kernel allows no user namespace under chroot, so this uses bwrap, which pivots.
in_debian13() {
    local build=$1 mounts=() name
    shift
    for name in etc usr var; do mounts+=(--ro-bind "$debian13/root/$name" "/$name"); done
    for name in bin lib lib64 sbin; do mounts+=(--symlink "usr/$name" "/$name"); done
    # The fixtures that are compiled there must not replace this machine's.
    mkdir -p "$debian13/fixtures" "$build/tmp"
    bwrap "${mounts[@]}" --dev-bind /dev /dev --bind /proc /proc --ro-bind /sys /sys --dir /run --dir /home \
        --perms 1777 --tmpfs /tmp --tmpfs /var/tmp --bind "$PWD" "$PWD" --bind "$build" "$build" \
        --bind "$debian13/fixtures" "$build/tmp" --chdir "$PWD" --die-with-parent \
        env -i PATH=/usr/bin:/usr/sbin HOME=/home LANG=C.UTF-8 "$@"
}

# test_in_debian13 ARGUMENT...: runs this machine's build of the end-to-end tests there, after build_debian13.
test_in_debian13() {
    if ! command -v apt-get >/dev/null; then
        echo "The tests in Debian 13 are left out, since building it needs apt." >&2
        return
    fi
    local tests build word
    tests=$(cargo test --workspace --locked --no-run --message-format=json |
        sed -n 's|.*"executable":"\([^"]*/end_to_end-[^"]*\)".*|\1|p')
    build=${tests%/*/deps/*}
    for word; do
        if [[ $word != --* && $("$tests" --list "$word") != *": test"* ]]; then
            echo "No end-to-end test is called $word: mend the list in scripts/test." >&2
            return 1
        fi
    done
    if [[ $(in_debian13 "$build" ldd "$tests" 2>&1) == *"version \`GLIBC"* ]]; then
        echo "The tests in Debian 13 are left out, since what this machine builds needs a newer glibc." >&2
        return
    fi
    echo "Running the core of the end-to-end tests in Debian 13" >&2
    in_debian13 "$build" "$tests" "$@"
}
