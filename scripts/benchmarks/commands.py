"""Runs other programs, and turns their failures into errors that give the cause."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Container, Mapping
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "target/bench"


class MeasurementError(Exception):
    """A figure could not be measured. No other value ever stands in for it."""


class Output(NamedTuple):
    stdout: str
    stderr: str
    status: int
    seconds: float


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def execute(
    *command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] = {}, stdin: str = "", allow: Container[int] = (0,)
) -> Output:
    """Runs a command to its end. An exit status that is not in `allow` is an error."""
    # Without DISPLAY and WAYLAND_DISPLAY, nothing can open a window on the user's desktop.
    variables = {name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")} | {**env}
    began = time.monotonic()
    done = subprocess.run(command, check=False, cwd=cwd, env=variables, input=stdin.encode(), capture_output=True)
    stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    if done.returncode not in allow:
        cause = "\n".join((stderr or stdout).splitlines()[-15:])
        raise MeasurementError(f"`{shlex.join(map(str, command))}` exited with {done.returncode}:\n{cause}")
    return Output(stdout, stderr, done.returncode, time.monotonic() - began)


def shell(script: str, *arguments: str | Path) -> None:
    """Runs Bash in the checkout, with `install_packages` defined, and shows its output as progress."""
    command = ["bash", "-euc", f"source scripts/lib/packages.sh; {script}", "bash", *arguments]
    if subprocess.run(command, check=False, cwd=ROOT, stdout=sys.stderr).returncode:
        raise MeasurementError(f"`{script}` failed. Its own message is above.")
