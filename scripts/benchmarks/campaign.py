"""Reads metrics from the output folder of a campaign."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from .commands import MeasurementError, execute, progress


@dataclass(frozen=True)
class Campaign:
    folder: Path

    def __getitem__(self, metric: str) -> float:
        """A metric is one of `METRICS`, or any number in fuzzer_stats."""
        return float(METRICS[metric](self) if metric in METRICS else self.stat(metric).rstrip("%"))

    def stat(self, key: str) -> str:
        path = self.folder / "default/fuzzer_stats"
        for line in path.read_text().splitlines():
            name, _, value = line.partition(":")
            if name.strip() == key:
                return value.strip()
        raise MeasurementError(f"{path} has no key `{key}`")

    def files(self, pattern: str) -> list[Path]:
        if not (self.folder / "default/queue").is_dir():
            raise MeasurementError(f"{self.folder} holds no campaign")
        return sorted((self.folder / "default").glob(pattern))

    def findings(self) -> dict[Path, Any]:
        """Maps the folder of each finding to its finding.json."""
        return {path.parent: json.loads(path.read_text()) for path in self.files("findings/*/finding.json")}

    def confirmed(self) -> dict[Path, Any]:
        return {folder: finding for folder, finding in self.findings().items() if finding["confirmed"]}

    def coverage_curve(self) -> list[tuple[float, float]]:
        """Gives the seconds and the edges found by then, from AFL++'s columns of plot_data."""
        rows = [line.split(",") for line in (self.folder / "default/plot_data").read_text().splitlines()[1:]]
        return [(float(row[0]), float(row[12])) for row in rows]

    def sampled(self, resource: str, start: float = 0, end: float = 1) -> list[float]:
        """Gives the samples of a resource that were taken between two fractions of the campaign."""
        samples = json.loads((self.folder / "samples.json").read_text())
        window = samples[int(start * len(samples)) : round(end * len(samples))]
        if not window:
            raise MeasurementError(f"the campaign in {self.folder} was too short to sample `{resource}`")
        return [sample[resource] for sample in window]


def seconds_to_crash(campaign: Campaign) -> float:
    """Without a crash this is the whole duration, a lower bound, so a row reports `crashed` beside it."""
    times = [int(path.name.split("time:")[1].split(",")[0]) for path in campaign.files("crashes/id:*")]
    return min(times) / 1000 if times else campaign["run_time"]


def growth(resource: str) -> Callable[[Campaign], float]:
    """Compares the last sixth of a campaign with the second, since the first is spent warming up."""
    return lambda c: median(c.sampled(resource, 5 / 6, 1)) / median(c.sampled(resource, 1 / 6, 2 / 6))


def speed_growth(campaign: Campaign) -> float:
    def rate(start: float, end: float) -> float:
        actions, seconds = campaign.sampled("actions_done", start, end), campaign.sampled("run_time", start, end)
        return (actions[-1] - actions[0]) / (seconds[-1] - seconds[0])

    return rate(5 / 6, 1) / rate(0, 1 / 6)


def minimal_bugs(campaign: Campaign) -> int:
    """Counts the bugs of fixtures/notes_gtk.c that are confirmed with their shortest script."""
    shortest = {("print", 1), ("synchronise", 1), ("purge", 2), ("search", 2), ("apply", 3)}
    findings = campaign.confirmed().values()
    return len(shortest & {(call.get("function"), one["actions"]) for one in findings for call in one["stack"]})


def unreproduced(campaign: Campaign) -> int:
    """Counts the confirmed findings that their own reproduce.sh does not show."""
    failures = 0
    for folder, finding in campaign.confirmed().items():
        output = execute(folder / "reproduce.sh", allow=(0, 1, 2))
        progress(f"  {finding['id'][:8]} {finding['title']}: {output.stdout.strip() or output.stderr.strip()}")
        failures += "Reproduced." not in output.stdout.splitlines()
    return failures


METRICS: dict[str, Callable[[Campaign], float]] = {
    "crashed": lambda c: bool(c.files("crashes/id:*")),
    "seconds_to_crash": seconds_to_crash,
    "new_entries": lambda c: len(c.files("queue/*op:*")),
    "entry_length": lambda c: median([path.read_bytes().count(b"\n") - 1 for path in c.files("queue/id:*")]),
    "from_snapshot": lambda c: c.stat("reset_mode") == "snapshot",
    "self_check_failures": lambda c: (c.folder / "log").read_text().count("the self-check:"),
    "findings": lambda c: len(c.findings()),
    "confirmed": lambda c: len(c.confirmed()),
    "seconds_to_last_finding": lambda c: max((one["first_seen_seconds"] for one in c.findings().values()), default=0),
    "sightings": lambda c: sum(finding["sightings"] for finding in c.findings().values()),
    "injections": lambda c: sum(finding["kind"].endswith("-injection") for finding in c.confirmed().values()),
    "minimal_bugs": minimal_bugs,
    "unreproduced": unreproduced,
    "triage_percent": lambda c: 100 * c["triage_time"] / c["run_time"],
    "law_percent": lambda c: 100 * c["law_time"] / c["run_time"],
    "commands_percent": lambda c: 100 * c["commands_run"] / max(c["commands_enabled"], 1),
    "peak_mib": lambda c: max(c.sampled("mib")),
    **{f"{name}_growth": growth(name) for name in ("mib", "descriptors", "processes", "mounts")},
    "speed_growth": speed_growth,
}
