# shellcheck shell=bash
# Building mate-calc with AFL++'s instrumentation. Source this file after packages.sh.

# fetch_source PACKAGE FOLDER [APT-FLAG...]: unpacks a source package, without changing the system's apt set-up.
fetch_source() {
    local apt=$2/apt file
    mkdir -p "$apt"/{sources,lists/partial,cache}
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [[ -f $file ]] || continue
        sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$apt/sources/${file##*/}"
    done
    local options=(
        -o "Dir::Etc::SourceList=/dev/null" -o "Dir::Etc::SourceParts=$apt/sources"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)"
    )
    # Third-party sources often have no source packages.
    apt-get "${options[@]}" update -qq || true
    (cd "$2" && apt-get "${options[@]}" source -qq "${@:3}" "$1")
}

# build_instrumented FOLDER: leaves FOLDER/mate-calc, unless it is there already.
build_instrumented() {
    [[ -x $1/mate-calc ]] && return
    install_packages afl++ autoconf-archive autopoint clang dpkg-dev itstool libgtk-3-dev libmpc-dev \
        libmpfr-dev libxml2-dev make mate-common yelp-tools
    echo "Building instrumented mate-calc; the log is $1/build.log" >&2
    mkdir -p "$1"
    (
        fetch_source mate-calc "$1"
        cd "$1"/mate-calc-*/ || exit
        [[ -x configure ]] || NOCONFIGURE=1 ./autogen.sh
        # With the stock prefix it finds the installed package's data.
        CC=afl-clang-fast ./configure --prefix=/usr
        make -j"$(nproc)" -C src
        cp src/mate-calc "$1/mate-calc"
    ) >"$1/build.log" 2>&1
}
