# shellcheck shell=bash
# Getting the real adbd, and all else that the simulated phone and its tests need. Source this file
# after packages.sh.

# Unpacks it into target/adbd. It is not installed, as its package would start it as a service.
fetch_adbd() {
    install_packages adb bubblewrap libcjson-dev libjpeg-dev mksh zlib1g-dev
    [[ ! -d target/adbd ]] || return 0
    local draft=$PWD/target/adbd.draft options=() mirror package
    rm -rf "$draft"
    mkdir -p "$draft"/{lists/partial,root}
    # Debian 12 has it only among its backports.
    mirror=$(apt-get update --print-uris | sed -n "s|^'\(.*\)/dists/bookworm/InRelease'.*|\1|p" | head -n 1)
    options=(-qq -o "Dir::State::Lists=$draft/lists" -o "Dir::Cache=$draft" -o APT::Sandbox::User="$(id -un)")
    if [[ -n $mirror ]]; then
        printf 'deb %s %s main\n' "$mirror" bookworm "$mirror" bookworm-backports >"$draft/sources.list"
        options+=(-o "Dir::Etc::SourceList=$draft/sources.list" -o Dir::Etc::SourceParts=/dev/null -t bookworm-backports)
    fi
    apt-get "${options[@]}" update
    (cd "$draft" && apt-get "${options[@]}" download adbd android-lib{base,boringssl,cutils,log})
    for package in "$draft"/*.deb; do dpkg -x "$package" "$draft/root"; done
    install_packages "$(dpkg -f "$draft"/adbd_*.deb Depends | grep -o 'libprotobuf[0-9a-z]*')"
    mv "$draft/root" target/adbd
    rm -rf "$draft"
}

# Installs uiautomator2, with its server and its client, into target/uiautomator2. Also installs the tools
# that assemble our launcher for that server, and translate both for desktop Java.
fetch_uiautomator2() {
    install_packages enjarify libsmali-java python3-venv
    [[ -x target/uiautomator2/bin/pip ]] || python3 -m venv target/uiautomator2
    target/uiautomator2/bin/pip install -q uiautomator2==3.7.1
}
