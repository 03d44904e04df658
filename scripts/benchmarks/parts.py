"""The table of everything that is measured. To add a benchmark, add a row.

A row's name begins with that of its part. Its measurement is the arguments of a campaign, in which @NAME is one of
builds.FIXTURES, or else a function. Baselines are further measurements by the same build. Figures are written so:

    edges_found              a key of fuzzer_stats, one of campaign.METRICS, or a key of what the function returns
    random.edges_found       the same metric of the baseline called `random`
    edges_found/random       the ratio of the two
    gain: edges_found/random the same, reported as `gain` and not under the name of its row

A target may follow. `== 5` must hold for every seed, and `>= 1.2` or `<= 1.2` for the median. Targets for speed and
memory are ratios, so that they hold on any machine: either to a baseline, or to the commit, as in `>= 0.8 * commit`.
"""

import os
from collections.abc import Callable, Mapping
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from . import javascript, models, procedures, reviews, spaces
from .commands import ROOT
from .figures import Metrics
from .run import Run

RELEASE = "0ce22d5"
# Every part gets these, since icons and fonts change what an application does.
PACKAGES = "adwaita-icon-theme bubblewrap librsvg2-common mate-calc openbox xclip xdotool xfonts-base"

SPEED, TIME, MEMORY = "actions_per_sec >= 0.8 * commit", "seconds <= 1.5 * commit", "peak_mib <= 1.25 * commit"
CRASH = "crashed >= 1, seconds_to_crash <= 2 * commit"
TRIAGE = "triage_percent, overtime <= 60, findings_pending == 0"
# This stands in for the GUI fuzzers that restart the application for each run and sleep after each action.
PACED = "-g -E 10 --mutate random --reset restart --clock real --settle 0"

APPLICATIONS = "xcalc speedcrunch l3afpad kcalc dia galculator gnome-calculator kolourpaint mate-calc librecad"
COMMANDS = "librecad umbrello5 kolourpaint geany xournalpp dia gnome-text-editor"
LARGE = "librecad umbrello5 geany xournalpp dia gnumeric gimp"
ON_WAYLAND = "mate-calc geany gnome-calculator kcalc kolourpaint librecad"
GUARDS = "constant linear range pair monotonic prefix regex"
FEATURES = "widgets untried screens checkpoints trimming quit strings operands rarity adaptation"
# Each is a package, followed by its program if that has another name.
TRIAL = """dia gimp geany gnumeric mate-calc drawing gnome-calculator gnome-text-editor librecad kcalc kolourpaint
    designer-qt6:/usr/lib/qt6/bin/designer umbrello:umbrello5 x11-apps:xcalc xfig fluid wxhexeditor:wxHexEditor idle
    grafx2 tuxpaint logisim kontrast yelp"""


class Row(NamedTuple):
    name: str
    measurement: str | Callable[[Run], Metrics]
    figures: str
    baselines: Mapping[str, str | Callable[[Run], Metrics]] = {}
    seeds: int = 3
    packages: str = ""
    # A row is not compared if it needs something that the released commit lacks.
    compared: bool = True

    @property
    def part(self) -> str:
        return self.name.split(".")[0]


def without(name: str, feature: str, arguments: str, figures: str, seeds: int = 3) -> Row:
    """Gives a campaign whose baseline, `off`, has one feature of the search switched off."""
    return Row(name, f"-g {arguments}", figures, {"off": f"-g --without {feature} {arguments}"}, seeds)


ROWS: list[Row] = []
add = ROWS.append

# The headline has default settings. Its durations keep it under 20 minutes, with the time to compile both builds.
for name in ("mate-calc", "librecad"):
    figures = f"{SPEED}, edges_found >= 0.85 * commit, bitmap_cvg, screens_found, {MEMORY}"
    add(Row(f"headline.{name}", f"-g -V 40 -- {name}", figures, packages=name))

# Direct input. The reference build gets ten times as long, and both queues are counted with real input.
for name in COMMANDS.split():
    package, how = name.rstrip("5"), partial(procedures.sooner, name)
    figures = "blocks >= 1 * commit, agreement_percent >= 97"
    add(Row(f"sooner.{name}", how, figures, packages=f"{package} libvte-2.91-0"))

for name in ("sqlitebrowser", "librecad", "dia"):
    figures = f"{TRIAGE}, confirmed, unreproduced == 0, direct_only, direct_agreement >= 97, peak_mib, mib_growth"
    add(Row(f"pending.{name}", f"-g -V 600 -- {name}", figures, packages=name, compared=False))

# Depth
KNOWN_BUGS = sorted((ROOT / "corpora/known-bugs").glob("*.pf"))
for name, group in groupby(KNOWN_BUGS, lambda path: path.stem.rpartition("-")[0]):
    scripts = list(group)
    figures = ", ".join(["found", *(f"seconds_to_{path.stem.rpartition('-')[2]}" for path in scripts)])
    how = partial(procedures.known_bugs, scripts)
    add(Row(f"known-bugs.{name}", how, figures, packages=f"{name} gnuplot-nox libvte-2.91-0"))
for name in LARGE.split():
    package = f"{name.rstrip('5')} libvte-2.91-0"
    add(Row(f"large.{name}", f"-g -V 600 -- {name}", "edges_found >= 1 * commit, confirmed", packages=package))
    add(Row(f"commands.{name}", f"-g -V 120 -- {name}", "commands_percent >= 95", packages=package, compared=False))

# Pull requests
for name, number in product(reviews.PLANTED, range(1, 6)):
    aimed, plain = (partial(reviews.planted, name, number, is_aimed) for is_aimed in (True, False))
    figures = "found, seconds, plain.found, plain.seconds"
    add(Row(f"planted.{name}.{number}", aimed, figures, {"plain": plain}, seeds=1, compared=False))
add(Row("accepted", reviews.accepted, "accepted, failed_on_accepted == 0, failed_on_others", seeds=1, compared=False))
add(Row("long-queue", reviews.long_queue, "seconds", seeds=1, packages="librecad", compared=False))
figures = "seconds, share_of_campaign <= 1"
add(Row("coverage", reviews.coverage, figures, seeds=1, packages="mousepad", compared=False))

# Other languages. Each fixture has three bugs, and the one in QML has a fourth.
SHELVES = {
    **{name: f"/usr/bin/python3 @shelf/shelf.py {name}" for name in ("tk", "gtk", "qt", "webkit")},
    "swing": "java -cp @shelf Shelf",
    "qml": "/usr/lib/qt6/bin/qml @shelf/shelf.qml",
    "chromium": "chromium --app=file://@shelf/shelf.html",
}
for name, target in SHELVES.items():
    figures = f"findings == {3 + (name == 'qml')}, confirmed, seconds_to_last_finding, actions_per_sec"
    add(Row(f"languages.{name}", f"-g -V 60 -- {target}", figures, compared=False))
for name, target in procedures.PROGRAMS.items():
    figures = "reached, blind_reached, confirmed, actions_per_sec, speed_against_blind >= 0.5"
    add(Row(f"languages.{name}", partial(procedures.against_blind, target), figures, packages=name, compared=False))

# Bugs that do not crash
add(Row("laws.editor", "-g -V 60 -- @editor", "findings == 4, confirmed, seconds_to_last_finding", compared=False))
add(Row("laws.twin", "-g -V 600 -- @editor correct", "findings == 0, law_percent <= 15", seeds=1, compared=False))

# Wayland
for name in ON_WAYLAND.split():
    figures = "edges_found, x11.edges_found, edges_found/x11 >= 0.9, actions_per_sec/x11, from_snapshot == 1"
    flags, package = f"-g -V 60 --display wayland -- {name}", f"{name} qtwayland5"
    add(Row(f"wayland.{name}", flags, figures, {"x11": f"-g -V 60 -- {name}"}, packages=package, compared=False))
how = partial(procedures.replays, "starters/menus.pf", "--repeat 100 --reset snapshot --display wayland -- mate-calc")
add(Row("wayland.maps", how, "same_map_percent == 100", seeds=1, compared=False))

# The engine
for script, reset in product(("mate-calc-raw", "mate-calc-square.pf"), ("snapshot", "fork", "restart")):
    how = partial(procedures.replays, f"crashes/{script}", f"--repeat 20 --reset {reset} -- mate-calculator")
    add(Row(f"crashes.{Path(script).stem}.{reset}", how, "crash_percent == 100", seeds=1))
for name in ("merged", "all"):
    flags = f"--repeat 100 --reset snapshot --frames {name} -- @mate-calc-afl"
    add(Row(f"maps.{name}", partial(procedures.replays, "starters/menus.pf", flags), "same_map_percent >= 99", seeds=1))
flags = "-g -E 60 --mutate random --reset"
baselines = {"restart": f"{flags} restart -- @mate-calc-afl", "paced": f"{PACED} -- @mate-calc-afl"}
figures = "restart.actions_per_sec, paced.actions_per_sec, actions_per_sec/restart >= 2, actions_per_sec/paced >= 20"
add(Row("speed.resets", f"{flags} snapshot -- @mate-calc-afl", f"{SPEED}, {figures}", baselines, seeds=7))
baselines, figures = {"afl": f"{flags} snapshot -- @mate-calc-afl"}, "execs_per_sec/afl >= 0.7"
add(Row("speed.breakpoints", f"{flags} snapshot --coverage breakpoints -- mate-calc", figures, baselines, seeds=7))
for name in APPLICATIONS.split():
    package, figures = name.replace("xcalc", "x11-apps"), "actions_per_sec, new_entries >= 1, self_check_failures == 0"
    add(Row(f"applications.{name}", f"-g -V 15 -- {name}", figures, seeds=1, packages=package))
    # A blinking caret is at most 2 by 30 pixels.
    how, package = partial(procedures.screens, name), f"{package} imagemagick x11-utils"
    add(Row(f"screens.{name}", how, "different_pixels <= 60", seeds=1, packages=package))

# The search
figures = f"edges >= 0.95 * commit, edge_ratio >= 1.4, catch_up_percent <= 10, {SPEED}, actions_per_sec/paced >= 40"
add(Row("depth", procedures.depth, f"{figures}, {MEMORY}, mib_growth <= 1.1", {"paced": f"{PACED} -- @mate-calc-afl"}))
figures = "edges_found, real.edges_found, actions_per_sec, actions_per_sec/real, direct_agreement >= 97"
add(
    Row(
        "direct",
        "-g -V 30 -- @mate-calc-afl",
        figures,
        {"real": "-g -V 30 --input real -- @mate-calc-afl"},
        compared=False,
    )
)
add(Row("first-crash", "-g -V 120 --until-crash -- mate-calc", CRASH))
for bug, build in product(("order", "dialog", "password"), ("afl", "stripped")):
    add(Row(f"fixtures.{bug}.{build}", f"-g -V 60 --until-crash -- @deep-{build} {bug}", CRASH))
for name in ("galculator", "kcalc", "l3afpad"):
    figures, flags = "edges_found, random.edges_found, edges_found/random >= 1.2", f"-V 120 -- {name}"
    add(Row(f"others.{name}", f"-g {flags}", figures, {"random": f"-g --mutate random {flags}"}, packages=name))
figures = "edges_found, screens_found, execs_done, entry_length"
add(Row("ablation.nothing", "-g -V 60 -- @mate-calc-afl", figures))
for name in FEATURES.split():
    add(Row(f"ablation.{name}", f"-g -V 60 --without {name} -- @mate-calc-afl", figures))
figures = "crashed, seconds_to_crash, off.crashed, off.seconds_to_crash"
for name in ("untried", "checkpoints", "rarity"):
    add(without(f"purposes.{name}", name, "-V 60 --until-crash -- @deep-stripped order", figures))
add(without("purposes.screens", "screens", "-V 60 --until-crash -n -- @deep-stripped stages", figures))
add(without("purposes.strings", "strings", "-V 60 --until-crash -- @deep-stripped command", figures))
add(without("purposes.quit", "quit", "-V 20 --reset restart -- @deep-stripped none", "actions_done, off.actions_done"))
add(without("purposes.known", "known", "-E 150 -- @notes %n", "sightings, off.sightings"))

# Solving
for guard, build in product(GUARDS.split(), ("stripped", "afl")):
    flags = f"-V 30 --until-crash -- @guards-{build} {guard}"
    add(without(f"guards.{guard}.{build}", "solving", flags, "crashed == 1, seconds_to_crash, off.crashed"))
figures = "injections == 3, escaped.findings == 0"
add(Row("sinks", "-g -V 30 -- @sinks shell sql markup", figures, {"escaped": "-g -V 30 -- @sinks escaped"}))
# Seeds differ by more than the stage does, so there are six.
figures = "edges_found, off.edges_found, edges_found/off >= 0.99"
add(without("solving", "solving", "-V 300 -- @mate-calc-afl", figures, seeds=6))

# Triage. The release's reproduce.sh has no sandbox, so the rows that run it are not compared.
add(Row("five-bugs", "-g -V 120 -- @notes %n", f"findings == 5, minimal_bugs == 5, {TRIAGE}"))
add(Row("no-bug", "-g -V 600 -- @notes", "findings == 0", seeds=1))
add(Row("minimize", procedures.minimize, f"actions <= 5, {TIME}"))
add(Row("findings", "-g -V 300 -- mate-calc", f"confirmed >= 1, unreproduced == 0, {TRIAGE}", seeds=1, compared=False))
figures = "from_snapshot == 1, actions_per_sec, bitmap_cvg, screens_found, confirmed, unreproduced == 0"
for name, _, program in (entry.partition(":") for entry in TRIAL.split()):
    how, package = (
        partial(procedures.trial, name, program or procedures.PROGRAMS.get(name, name)),
        f"{name} libegl1 libgl1-mesa-dri qt6-wayland qtwayland5 sway jq xfonts-75dpi",
    )
    add(Row(f"trial.{name}", how, figures, seeds=1, packages=package, compared=False))

# Other modes
figures, baselines = "actions_per_sec, actions_per_sec/paced >= 3", {"paced": f"{PACED} -- mate-calc"}
add(Row("qemu.guided", "-g -Q -V 600 --until-crash -- mate-calc", f"{CRASH}, {figures}", baselines))
add(Row("qemu.sooner", procedures.emulated, "seconds <= 0.33 * commit, edges_found"))
add(Row("qemu.random", "-g -Q -V 60 --mutate random -- mate-calc", figures, baselines))
add(Row("qemu.gtk4", "-g -Q -V 60 -- gnome-calculator", "new_entries >= 1", seeds=1, packages="gnome-calculator"))
flags = "-g -Q --sysroot /usr/aarch64-linux-gnu -V 60 --until-crash -- @bare-aarch64"
add(Row("qemu.aarch64", flags, "confirmed == 1", seeds=1))
for name, target in (("fork", "@image-fork @@"), ("persistent", "@image-persistent")):
    ours, theirs = (partial(procedures.file_mode, fuzzer, target) for fuzzer in ("pixelfuzz", "afl-fuzz"))
    add(Row(f"files.{name}", ours, "execs_per_sec, execs_per_sec/afl >= 0.9, edges, edges/afl >= 0.9", {"afl": theirs}))
add(Row("workers", "-g -j 2 -V 60 -- mate-calc", "actions_per_sec/one >= 1.7", {"one": "-g -j 1 -V 60 -- mate-calc"}))
for name in procedures.TAPS:
    add(Row(f"android.{name}", partial(procedures.tap_cost, name), "own_ms <= 1.5 * commit", seeds=5))
how = partial(procedures.android_campaign, "-V 60 --pace 0 --settle 0 -- org.example.bank", "")
add(Row("android.campaign", how, "confirmed == 4, actions == 7, stray_events == 0"))
how = partial(procedures.android_campaign, "-V 900 --android-server @u2-jar -- org.example.planner", "timed")
add(Row("android.events", how, "confirmed == 5, actions == 9, stray_events == 0", seeds=1, compared=False))
figures = "actions_per_sec, adb.actions_per_sec, android-server-speedup: actions_per_sec/adb >= 15"
served, plain = (partial(procedures.android_speed, server) for server in ("@u2-jar", "none"))
add(Row("android.server", served, figures, {"adb": plain}, seeds=1, compared=False))

# Survival and growth
add(Row("kills", procedures.kills, "saved, lost == 0, damaged == 0, stuck == 0", seeds=1))
SIZES = {"sizes.actions": 1000, "sizes.characters": 1000, "sizes.widgets": 1000, "sizes.windows": 50, "queue": 5000}
figures = "small.seconds, seconds, seconds/small <= 12, small.mib, mib, mib/small <= 12"
for name, size in SIZES.items():
    small, large = (partial(procedures.cost, name.removeprefix("sizes."), amount) for amount in (size, 10 * size))
    add(Row(name, large, figures, {"small": small}, seeds=1, packages="time"))
figures = "descriptors_growth <= 1.05, processes_growth <= 1.05, mounts_growth <= 1.05, speed_growth >= 0.8"
add(Row("hour", "-g -V 3600 -- mate-calc", f"{figures}, {MEMORY}", seeds=1))

# Models. The machines are learned by an example program of the working tree, which is no part of a build.
for path in sorted(Path(os.environ["MACHINES"]).resolve().glob("*.dot")) if "MACHINES" in os.environ else []:
    limit = " <= 2593" if path.stem == "tcp_server_ubuntu_trans" else ""
    figures = f"exact == 1, states, test_queries, oracle_queries{limit}"
    add(Row(f"machines.{path.stem}", partial(models.machine, path), figures, seeds=1, compared=False))
add(Row("learning.fixture", partial(models.learning, "", "-- @states"), f"states == 6, {TIME}", seeds=1))
# Each list in mate-calc's preferences multiplies its states, and l3afpad's choosers lead into the whole file system.
for name, avoid in (("mate-calc", "Angle units|Word size"), ("l3afpad", "New|Open|Save|Print|Font")):
    how = partial(models.learning, "--reach dialogs", f"--avoid '{avoid}' -- {name}")
    add(Row(f"learning.{name}", how, "states, predicted_percent >= 98", seeds=1, packages=name))
figures = f"{TIME}, wrong == 0"
for name, command in models.SANITIZERS.items():
    add(Row(f"sanitizers.{name}", partial(models.sanitizer, command), figures, packages="node-he php-cli ruby"))
for name, (command, parts) in models.LOOKAHEAD.items():
    how = partial(models.sanitizer, command, parts=parts)
    add(Row(f"sanitizers.{name}", how, "seconds <= 30, wrong == 0", packages="php-cli"))
add(Row("sanitizers.unicode", partial(models.sanitizer, models.UNICODE, unicode=True), figures, seeds=1))
add(Row("javascript.concrete", javascript.concrete, "texts, wrong == 0", seeds=1, packages="nodejs", compared=False))
figures = "missed == 0, wrong == 0, solved_percent >= 90"
add(Row("javascript.guarded", javascript.guarded, figures, seeds=1, packages="nodejs", compared=False))
for preset in javascript.PRESETS.split():
    how = partial(javascript.obfuscated, preset)
    add(Row(f"javascript.{preset}", how, "missed == 0, seconds", packages="nodejs", compared=False))
add(Row("matrix", models.matrix, "violations >= 1, not_shown == 0", seeds=1, packages="cppcheck libstb-dev"))
figures = "comparisons, violations, failures == 0"
add(Row("spaces.cflow", spaces.cflow, figures, seeds=1, packages="cflow libstb-dev zlib1g-dev"))
add(Row("spaces.bandit", spaces.bandit, figures, seeds=1, packages="bandit"))
add(Row("spaces.reduction", spaces.reduction, "runs <= 120, lines <= 13", seeds=1, packages="zlib1g-dev"))
