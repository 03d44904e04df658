"""Builds what is measured: pixelfuzz itself, and the programs and inputs that it is given."""

import functools
import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from .commands import ROOT, WORK, execute, progress, shell

GTK = "$(pkg-config --cflags --libs gtk+-3.0) -lm"
# A command line names one of these as @NAME. Each recipe is Bash that leaves its result at "$1".
FIXTURES = {
    "mate-calc-afl": 'source scripts/lib/instrumented.sh; build_instrumented "$1.build"; cp "$1.build/mate-calc" "$1"',
    "notes": f'gcc -g fixtures/notes_gtk.c {GTK} -o "$1"',
    "deep-stripped": f'gcc -s fixtures/deep_gtk.c {GTK} -o "$1"',
    "deep-afl": f'AFL_DONT_OPTIMIZE=1 afl-clang-fast fixtures/deep_gtk.c {GTK} -o "$1"',
    "guards-stripped": f'gcc -O2 -s fixtures/guards_gtk.c {GTK} -o "$1"',
    "guards-afl": f'afl-clang-fast fixtures/guards_gtk.c {GTK} -o "$1"',
    "sinks": f'install_packages libsqlite3-dev; gcc -O2 -s fixtures/sinks_gtk.c {GTK} -lsqlite3 -o "$1"',
    "states": f'gcc -O2 -s fixtures/states_gtk.c {GTK} -o "$1"',
    "editor": f'gcc -O2 -s fixtures/editor_gtk.c {GTK} -o "$1"',
    "crowd": f'gcc fixtures/crowd_gtk.c {GTK} -o "$1"',
    "shelf": """install_packages chromium default-jdk gir1.2-gtk-3.0 gir1.2-webkit2-4.1 python3-gi \\
            python3-pyqt5 python3-tk qml-qt6 qml6-module-qtqml-workerscript \\
            qml6-module-qtquick{,-controls,-templates,-window}
        mkdir -p "$1"; cp fixtures/shelf.* "$1"; javac -d "$1" fixtures/Shelf.java""",
    "unruly": 'install_packages libxcb1-dev; gcc fixtures/unruly.c -lxcb -o "$1"',
    "bare-aarch64": """install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
        aarch64-linux-gnu-gcc fixtures/bare.c -o "$1" """,
    "image-fork": 'install_packages libstb-dev; afl-clang-fast -O2 fixtures/image.c -lm -o "$1"',
    "image-persistent": 'install_packages libstb-dev; afl-clang-fast -O2 -DPERSISTENT fixtures/image.c -lm -o "$1"',
    "images": """install_packages imagemagick; mkdir -p "$1"; for kind in bmp gif jpg png ppm tga; do
        convert -size 8x8 gradient:red-blue -depth 8 -strip "$1/a.$kind"; done""",
    "phone": 'source scripts/lib/adbd.sh; fetch_adbd; gcc -O2 fixtures/android/*.c -lcjson -ljpeg -lz -o "$1"',
    "u2-jar": """source scripts/lib/adbd.sh; fetch_uiautomator2
        cp target/uiautomator2/lib/*/site-packages/uiautomator2/assets/u2.jar "$1" """,
    "without-vsock": 'gcc fixtures/without_vsock.c -o "$1"',
}


class Build(NamedTuple):
    label: str
    binary: Path


@functools.cache
def fixture(name: str) -> Path:
    path = WORK / "fixtures" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    shell(f"install_packages afl++ clang libgtk-3-dev pkg-config; export AFL_QUIET=1; {FIXTURES[name]}", path)
    return path


def digest(path: Path) -> str:
    """Hashes a file, or the names and contents of everything in a folder."""
    if path.is_file():
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return hashlib.sha256(repr([(entry.name, digest(entry)) for entry in sorted(path.iterdir())]).encode()).hexdigest()


def copy_of(binary: Path, label: str) -> Build:
    """A copy is measured, so that compiling during a run cannot change the build."""
    copy = WORK / "builds" / digest(binary) / "pixelfuzz"
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(binary, copy.with_suffix(".partial"))).rename(copy)
    return Build(label, copy)


def compile_release(source: Path) -> Path:
    shell('cd "$1"; cargo build --release --locked --target-dir target', source)
    return source / "target/release/pixelfuzz"


def build_commit(revision: str) -> Build:
    commit = execute("git", "rev-parse", "--verify", f"{revision}^{{commit}}").stdout.strip()
    binary = WORK / "commits" / commit
    if not binary.exists():
        progress(f"Building {revision}")
        binary.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=WORK) as source:
            # The working tree's compiled dependencies save most of the time. `tar -m` makes the commit's
            # sources newer than the copies, so Cargo compiles all of the project's own crates again.
            shell('mkdir "$1/target"; [[ ! -d target/release ]] || cp -a target/release "$1/target"', source)
            shell('set -o pipefail; git archive "$2" | tar -xm -C "$1"', source, commit)
            compile_release(Path(source)).rename(binary)
    return copy_of(binary, commit[:7])


def prepare(binary: Path | None, against: str) -> list[Build]:
    """Returns the build under test, followed by the one that it is compared with, if there is one."""
    tested = copy_of(binary, binary.name) if binary else copy_of(compile_release(ROOT), "working tree")
    if against == "none":
        return [tested]
    return [tested, copy_of(Path(against), against) if Path(against).is_file() else build_commit(against)]
