"""Reads from /proc what a process and its descendants hold."""

import contextlib
import os
import re
from pathlib import Path


def read(process: int, name: str) -> str:
    """A process may end at any moment, and then holds nothing."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/{name}").read_text(errors="replace")
    return ""


def entries(process: int, name: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(f"/proc/{process}/{name}")
    return []


def descendants(process: int) -> list[int]:
    lists = (read(process, f"task/{task}/children") for task in entries(process, "task"))
    return [found for child in " ".join(lists).split() for found in (int(child), *descendants(int(child)))]


def named(name: str, processes: list[int]) -> list[int]:
    return [process for process in processes if read(process, "comm").strip() == name]


def resources(processes: list[int]) -> dict[str, float]:
    memory = "".join(read(process, "smaps_rollup") for process in processes)
    return {
        # The proportional set size counts a page once, however many processes share it.
        "mib": sum(map(int, re.findall(r"^Pss: +(\d+)", memory, re.MULTILINE))) / 1024,
        "processes": len(processes),
        # A copy of the target has whatever the application had open, so only pixelfuzz's own are counted.
        "descriptors": sum(len(entries(process, "fd")) for process in named("pixelfuzz", processes)),
        "mounts": len({line.split()[0] for process in processes for line in read(process, "mountinfo").splitlines()}),
    }
