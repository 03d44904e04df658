"""The measurements of `matrix` with the spaces of cflow and Bandit, and of its reduction."""

import json
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .commands import ROOT
from .figures import Metrics
from .run import Run

ZLIB = Path("/usr/share/doc/zlib1g-dev/examples")
MODULES = "netrc shelve uuid webbrowser tempfile pydoc"
# This order is false on purpose, so that each warning of -Wconversion is a violation to reduce.
CONVERSION = {
    "name": "conversion",
    "levels": ["on", "off"],
    "args": {"on": ["-Wconversion"]},
    "orders": [{"left": "off", "order": "MST", "right": "on"}],
}


def compare(run: Run, space: Path, files: Iterable[Path], flags: str) -> tuple[dict[str, Any], list[Any]]:
    sources, out = run.scratch / "sources", run.scratch / "out"
    sources.mkdir()
    for file in files:
        shutil.copy(file, sources)
    seconds = run.pixelfuzz("matrix", space, "-i", sources, "-o", out, shlex.split(flags), allow=(0, 1)).seconds
    totals = json.loads((out / "matrix.json").read_text())
    paths = [*out.glob("violations/direct/*.json"), *out.glob("violations/transitive/*.json")]
    metrics = {
        "seconds": seconds,
        "comparisons": totals["comparisons"],
        "failures": len(totals["failures"]),
        "violations": len(paths),
        "runs": len((out / "runs.jsonl").read_text().strip().splitlines()),
    }
    return metrics, [json.loads(path.read_text()) for path in paths]


def cflow(run: Run) -> Metrics:
    flags = r"-V 20 --regex '^ +(\w+ -> \w+)$' -- cflow --format=dot @options @@"
    files = [*ZLIB.glob("*.c"), *Path("/usr/include/stb").glob("*.h")]
    return compare(run, ROOT / "corpora/spaces/cflow.json", files, flags)[0]


def bandit(run: Run) -> Metrics:
    library = Path(run.execute(["/usr/bin/python3", "-c", "import os; print(os.__file__)"]).stdout).parent
    flags = "-- /usr/bin/bandit -q -f custom --msg-template {relpath}:{line}:{test_id} @options @@"
    files = [library / f"{name}.py" for name in MODULES.split()]
    return compare(run, ROOT / "corpora/spaces/bandit.json", files, flags)[0]


def reduction(run: Run) -> Metrics:
    """Reduces a file of C, which must go on compiling."""
    space = run.scratch / "space.json"
    space.write_text(json.dumps({"options": [CONVERSION]}))
    flags = "--results stderr --ok-status 0 --regex '.*: warning: .*' -- gcc -fsyntax-only -Werror=implicit @options @@"
    metrics, (violation,) = compare(run, space, [ZLIB / "enough.c"], flags)
    return {**metrics, "lines": violation["reduced"]["size"]["lines"]}
