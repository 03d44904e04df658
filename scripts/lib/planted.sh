# shellcheck shell=bash
# Building two of Debian's applications with debug information. Source this file after packages.sh.
# Each function takes a folder for the source, and the path at which to leave the program.

source scripts/lib/instrumented.sh

# unpack PACKAGE FOLDER: leaves the upstream source in FOLDER/source, unless it is there already.
unpack() {
    [[ -d $2/source ]] && return
    install_packages bzip2 make "$1"
    mkdir -p "$2"
    fetch_source "$1" "$2" --tar-only
    tar -xf "$2"/*.orig.tar.* -C "$2" --one-top-level=source --strip-components=1
}

build_mousepad() (
    install_packages intltool libgtksourceview-4-dev
    unpack mousepad "$1"
    mkdir -p "${2%/*}"
    cd "$1/source" || exit
    [[ -f Makefile ]] || ./configure --prefix=/usr --disable-static --disable-plugin-gspell \
        --disable-plugin-shortcuts --disable-polkit CFLAGS='-g -O1'
    make -j"$(nproc)" -C mousepad
    # Its library is linked in, so that each build is one file.
    read -ra libraries < <(pkg-config --libs gtksourceview-4 gmodule-2.0)
    gcc mousepad/.libs/*.o mousepad/mousepad-main.o "${libraries[@]}" -lm -rdynamic -o "$2"
)

build_speedcrunch() (
    install_packages cmake g++ qtbase5-dev qttools5-dev qttools5-dev-tools
    unpack speedcrunch "$1"
    mkdir -p "${2%/*}"
    cd "$1/source" || exit
    cmake -S src -B build -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='-g -O1' -DCMAKE_C_FLAGS='-g -O1'
    make -j"$(nproc)" -C build speedcrunch
    cp build/speedcrunch "$2"
)
