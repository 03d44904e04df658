"""A figure: its samples from each build, its target, and how it is printed."""

import operator
import re
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, Protocol

SYNTAX = re.compile(r"((?:(\w+)\.)?(\w+)(?:/(\w+))?)(?: ((==|<=|>=) ([\d.]+)( \* commit)?))?")
# The first pattern that a figure's name matches gives its unit.
UNITS = {
    "/|growth|ratio": "ratio",
    "per_sec": "1/s",
    "seconds|overtime": "s",
    "_ms": "ms",
    "mib": "MiB",
    "percent|cvg": "%",
}


class Metrics(Protocol):
    def __getitem__(self, metric: str, /) -> float: ...


def summary(values: Sequence[float]) -> dict[str, Any]:
    return {"value": median(values), "min": min(values), "max": max(values), "samples": values}


class Figure:
    """One entry in a row's list of figures, whose syntax parts.py describes."""

    def __init__(self, row: str, text: str) -> None:
        title, _, definition = text.strip().rpartition(": ")
        match = SYNTAX.fullmatch(definition)
        if not match:
            raise ValueError(f"{row} has the malformed figure `{text}`. See the top of parts.py.")
        name, self.source, self.metric, self.divisor = match.groups("")[:4]
        self.target, self.relation, self.bound, self.relative = match.groups("")[4:]
        self.name = title or f"{row}.{name}"
        self.unit = next((unit for pattern, unit in UNITS.items() if re.search(pattern, name)), "count")
        self.tested: list[float] = []
        self.reference: list[float] = []

    def value(self, results: Mapping[str, Metrics]) -> float:
        """Takes one seed's results by the name of their baseline. The row's own measurement has the empty name."""
        divisor = results[self.divisor][self.metric] if self.divisor else 1
        if not divisor:
            raise ValueError(f"there is no ratio, since `{self.metric}` is 0 for the baseline `{self.divisor}`")
        return results[self.source][self.metric] / divisor

    def is_met(self) -> bool | None:
        """Returns None if there is no target, or if the target needs a commit and none was measured."""
        scales = self.reference if self.relative else [1] * len(self.tested)
        if not self.target or not scales:
            return None
        margins = [value - float(self.bound) * scale for value, scale in zip(self.tested, scales, strict=True)]
        if self.relation == "==":
            return not any(margins)
        return bool({"<=": operator.le, ">=": operator.ge}[self.relation](median(margins), 0))

    def record(self, labels: Sequence[str], judge: bool) -> dict[str, Any]:
        record = {"name": self.name, **summary(self.tested), "unit": self.unit, "build": labels[0]}
        if self.reference:
            record["against"] = {**summary(self.reference), "build": labels[1]}
        # Each ratio is between neighbours in time, which cancels the drift in the machine's speed.
        if self.reference and all(self.reference):
            record["ratio"] = summary([one / other for one, other in zip(self.tested, self.reference, strict=True)])
        if judge and self.is_met() is not None:
            record |= {"target": self.target, "met": self.is_met()}
        return record


def as_text(record: Mapping[str, Any]) -> str:
    def spread(of: Mapping[str, Any]) -> str:
        value, low, high = (f"{of[key]:.0f}" if of[key] >= 100 else f"{of[key]:.3g}" for key in ("value", "min", "max"))
        return value if low == high else f"{value} ({low} to {high})"

    line = f"{record['name']:56} {spread(record):24}"
    if "against" in record:
        line += f" {record['against']['build']}: {spread(record['against']):24}"
    if "ratio" in record:
        line += f" ratio: {spread(record['ratio']):22}"
    if "target" in record:
        line += f" target {record['target']}: {'met' if record['met'] else 'MISSED'}"
    return line.rstrip()
