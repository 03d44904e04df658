"""Measures the working tree beside a commit. The exit status is 1 if a target is missed, and 2 after an error."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .builds import Build, digest, prepare
from .commands import WORK, MeasurementError, progress, shell
from .figures import Figure, Metrics, as_text
from .parts import PACKAGES, RELEASE, ROWS, Row
from .run import EMPTY, Run


def measure(row: Row, builds: Sequence[Build], cache: Path, scale: float = 1) -> list[Figure]:
    """Has the builds take turns. Raises MeasurementError unless every figure has a value for every seed and build."""
    EMPTY.mkdir(parents=True, exist_ok=True)
    figures = [Figure(row.name, text) for text in row.figures.split(",")]
    sides = list(enumerate(builds if row.compared else builds[:1]))
    # Each pair of builds has a cache of its own, or a new build would be compared with another day's machine.
    pair = "-".join(digest(build.binary)[:12] for _, build in sides)
    for seed in range(1, row.seeds + 1):
        # The order alternates, so that neither build always runs first.
        for side, build in sides if seed % 2 else reversed(sides):
            progress(f"{row.name}: {build.label}, seed {seed} of {row.seeds}")
            try:
                results: dict[str, Metrics] = {}
                for name, how in {"": row.measurement, **row.baselines}.items():
                    with tempfile.TemporaryDirectory() as scratch:
                        run = Run(build.binary, seed, scale, cache / f"{pair}.{side}", Path(scratch))
                        results[name] = run.fuzz(how) if isinstance(how, str) else how(run)
                for figure in figures:
                    (figure.reference if side else figure.tested).append(figure.value(results))
            except (MeasurementError, OSError, LookupError, ValueError, ZeroDivisionError) as error:
                cause = error if isinstance(error, MeasurementError) else f"{type(error).__name__}: {error}"
                raise MeasurementError(f"{row.name} has no result for {build.label}, seed {seed}: {cause}") from error
    return figures


def select(name: str) -> list[Row]:
    rows = [row for row in ROWS if name == "all" or f"{row.name}.".startswith(f"{name}.")]
    if not rows:
        cure = "Set MACHINES to a folder of DOT files." if name == "machines" else "--list shows them all."
        raise MeasurementError(f"there is no part or row `{name}`. {cure}")
    return rows


def main() -> int:
    parts = " ".join(dict.fromkeys(row.part for row in ROWS))
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__, epilog=f"Parts: {parts}")
    add = parser.add_argument
    add("parts", nargs="*", default=["headline"], metavar="PART", help="a part, a row, or `all` (default: headline)")
    add("--json", action="store_true", help="print one JSON object for each figure")
    add("--against", default=RELEASE, metavar="COMMIT", help=f"a commit, a binary or `none` (default: {RELEASE})")
    add("--binary", type=Path, metavar="FILE", help="measure this binary in place of the working tree")
    add("--seeds", type=int, metavar="N", help="repeat each row with this many seeds")
    add("--scale", type=float, default=1, metavar="FACTOR", help="multiply durations, and check no targets")
    add("--fresh", action="store_true", help="delete the cached campaigns of these parts first")
    add("--list", action="store_true", help="list every row with its figures")
    options = parser.parse_intermixed_args()
    if options.scale <= 0 or (options.seeds is not None and options.seeds < 1):
        parser.error("--scale and --seeds must be positive")
    if options.list:
        print("\n".join(f"{row.name:36} {row.figures}" for row in ROWS))
        return 0

    rows = [row for name in options.parts for row in select(name)]
    shell('install_packages "$@"', *sorted({name for row in rows for name in f"{PACKAGES} {row.packages}".split()}))
    pair = prepare(options.binary, options.against if any(row.compared for row in rows) else "none")
    for row in rows if options.fresh else []:
        shutil.rmtree(WORK / "results" / row.part, ignore_errors=True)
    status = 0
    for row in rows:
        repeated = row._replace(seeds=options.seeds or row.seeds)
        try:
            for figure in measure(repeated, pair, WORK / "results" / row.part, options.scale):
                record = figure.record([build.label for build in pair], judge=options.scale == 1)
                print(json.dumps(record) if options.json else as_text(record), flush=True)
                status = max(status, int(record.get("met") is False))
        except MeasurementError as error:
            progress(f"error: {error}")
            status = 2
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (MeasurementError, OSError) as failure:
        progress(f"error: {failure}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
