"""The measurements of fuzzing in CI: aiming at a change, accepted findings, and a stored queue."""

import difflib
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from .campaign import Campaign
from .commands import WORK, MeasurementError, shell
from .figures import Metrics
from .run import Run


class Bug(NamedTuple):
    """The first match of `pattern` in a file of a Debian source package is replaced."""

    file: str
    pattern: str
    replacement: str


PLANTED = {
    "mousepad": [
        Bug("mousepad/mousepad-view.c", r"(g_free \()reversed", r"\1string"),
        Bug("mousepad/mousepad-dialogs.c", r"\+(= gtk_text_buffer_get_line_count \(buffer\))", r"%\1 - 1"),
        Bug("mousepad/mousepad-replace-dialog.c", r'%d( occurrences", )', r"%s\1"),
        Bug("mousepad/mousepad-window.c", r"(\(page_num \+ 1\) % )n_pages", r"\1(n_pages - 2)"),
        Bug("mousepad/mousepad-view.c", r"(start_offset = )(\w+ \(&)start_iter\)", r"\1\2end_iter) / \2start_iter)"),
    ],
    "speedcrunch": [
        Bug(
            "src/gui/variablelistwidget.cpp",
            r"(deleteItem\(\)\n\{\n.*)!currentItem\(\) \|\| (.*)isEmpty\(\)",
            r"\1\2size() > 1",
        ),
        Bug("src/gui/editor.cpp", r"if \(!(m_currentHistoryIndex)\)", r"if (\1 < 0)"),
        Bug("src/gui/mainwindow.cpp", r" *m_docks.history = nullptr;\n( *m_actions.viewHistory)", r"\1"),
        Bug("src/gui/mainwindow.cpp", r"(bitfieldVisible = )false", r"\1m_widgets.bitField->isVisible()"),
        Bug("src/gui/mainwindow.cpp", r"(KeepAnchor, result.length\(\))", r"\1 / (str.count('1') - 3)"),
    ],
}


def build(package: str, name: str) -> Path:
    """Compiles a package's source as it is now."""
    program = WORK / "planted" / package / name / package
    if not program.exists():
        shell('source scripts/lib/planted.sh; "build_$1" "$2" "$3"', package, WORK / "planted" / package, program)
    return program


def plant(package: str, number: int) -> tuple[Path, Path]:
    """Gives the program with one bug in it, and the patch that makes the bug."""
    bug = PLANTED[package][number - 1]
    path = WORK / "planted" / package / "source" / bug.file
    before = path.read_text()
    after, count = re.subn(bug.pattern, bug.replacement, before, count=1)
    if not count:
        raise MeasurementError(f"{path} does not hold `{bug.pattern}`. The bugs are for Debian 12's sources.")
    path.write_text(after)
    try:
        program = build(package, str(number))
    finally:
        path.write_text(before)
    patch, sides = program.with_suffix(".patch"), (text.splitlines(keepends=True) for text in (before, after))
    patch.write_text("".join(difflib.unified_diff(next(sides), next(sides), f"a/{bug.file}", f"b/{bug.file}")))
    return program, patch


def stored_corpus(run: Run, *target: str | Path) -> Path:
    """Gives a copy of the corpus that two minutes of a program leave."""

    def produce(folder: Path) -> None:
        run.pixelfuzz(f"-g -s {run.seed} -V 120 -o", folder, "--corpus", folder / "corpus", "--", *target)

    stored = run.cached(run.words(f"corpus -s {run.seed} -V 120 --", *target), produce).folder / "corpus"
    shutil.rmtree(run.scratch / "corpus", ignore_errors=True)
    return Path(shutil.copytree(stored, run.scratch / "corpus"))


def planted(package: str, number: int, is_aimed: bool, run: Run) -> Metrics:
    """Gives the time to a confirmed crash that the base build lacks, which is the whole duration without one."""
    base, out = build(package, "base"), run.scratch / f"out-{is_aimed}"
    program, patch = plant(package, number)
    flags: list[str | Path] = ["--corpus", stored_corpus(run, base), "--base", base]
    flags += ["--diff", patch] if is_aimed else []
    run.pixelfuzz(f"-g -s {run.seed} -V 60 -o", out, *flags, "--", program)
    campaign = Campaign(out)
    crashes = [one for one in campaign.confirmed().values() if one.get("new") and one["outcome"] == "crash"]
    times = [one["first_seen_seconds"] for one in crashes]
    return {"found": bool(times), "seconds": min(times, default=campaign["run_time"])}


def signatures(campaign: Campaign) -> set[str]:
    findings = campaign.findings().values()
    return {one["signature"] for finding in findings for one in (finding, *finding.get("merged", []))}


def accepted(run: Run) -> Metrics:
    """Accepts the findings of one campaign, and counts the later ones that fail on one of them, or on any other."""
    first, known = Campaign(run.scratch / "first"), run.scratch / "known.txt"
    corpus = run.scratch / "corpus"
    run.pixelfuzz(f"-g -s {run.seed} -V 60 -o", first.folder, "--corpus", corpus, "-- mate-calc")
    run.pixelfuzz("accept --known", known, first.folder)
    again = others = 0
    for number in range(run.scaled(20)):
        later = Campaign(run.scratch / str(number))
        flags = f"-g -s {1000 * run.seed + number} -V 15 --fail-on low -o"
        status = run.pixelfuzz(flags, later.folder, "--corpus", corpus, "--known", known, "-- mate-calc", allow=(0, 1))
        failed = {one["signature"] for one in later.confirmed().values() if not one.get("known")}
        again += bool(status.status and failed & signatures(first))
        others += bool(status.status and failed - signatures(first))
    return {"accepted": len(first.findings()), "failed_on_accepted": again, "failed_on_others": others}


def long_queue(run: Run) -> Metrics:
    """Gives the time to the first new entry beside 2,000 stored ones."""
    queue = run.fuzz("-g -V 120 -- librecad").files("queue/id:*")
    (run.scratch / "queue").mkdir()
    for number in range(run.scaled(2000)):
        entry = queue[number % len(queue)]
        name = f"id:{number:06},{entry.name.partition(',')[2]}"
        (run.scratch / "queue" / name).write_text(f"{entry.read_text()}wait {number + 1}\n")
    entries = run.fuzz("-g -V 15 -i", run.scratch / "queue", "-- librecad").files("queue/*,op:*")
    if not entries:
        raise MeasurementError("the search made no entry of its own")
    return {"seconds": min(int(path.name.split("time:")[1].split(",")[0]) for path in entries) / 1000}


def coverage(run: Run) -> Metrics:
    """Compares the time that `coverage` takes with that of the campaign whose queue it replays."""
    campaign = run.fuzz("-g -V 90 -- mousepad")
    seconds = run.pixelfuzz("coverage", campaign.folder).seconds
    return {"seconds": seconds, "share_of_campaign": seconds / campaign["run_time"]}
