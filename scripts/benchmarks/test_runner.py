"""Tests the runner against a stand-in for pixelfuzz, which logs its calls and writes fixed statistics."""

import json
import tempfile
import unittest
from pathlib import Path

from .builds import Build
from .commands import MeasurementError
from .figures import Figure, summary
from .parts import ROWS, Row
from .runner import measure


class RunnerTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.folder / "calls"

    def build(self, label: str, body: str = 'echo "edges_found : $((10 * $4))"') -> Build:
        """The body prints fuzzer_stats. Its $4 is the seed."""
        binary = self.folder / label
        stats = '"$2/default/fuzzer_stats"'
        binary.write_text(f'#!/bin/sh\necho {label} >>{self.log}; mkdir "$2/default"\n{body} >{stats}')
        binary.chmod(0o755)
        return Build(label, binary)

    def calls(self, arguments: str, *builds: Build, seeds: int = 1, scale: float = 1) -> list[str]:
        self.log.write_text("")
        measure(Row("part", arguments, "edges_found", seeds=seeds), builds, self.folder / "cache", scale)
        return self.log.read_text().split()

    def test_the_cache_is_keyed_on_build_flags_target_duration_and_seed(self) -> None:
        one, target = self.build("one"), self.build("target").binary
        self.assertEqual(self.calls(f"-V 10 -- {target}", one), ["one"])
        self.assertEqual(self.calls(f"-V 10 -- {target}", one), [])
        self.assertEqual(self.calls(f"-V 10 -- {target}", one, seeds=2), ["one"])
        self.assertEqual(self.calls(f"-V 10 -- {target}", one, scale=2), ["one"])
        self.assertEqual(self.calls(f"-V 10 -n -- {target}", one), ["one"])
        target.write_text("another program")
        self.assertEqual(self.calls(f"-V 10 -- {target}", one), ["one"])
        self.assertEqual(self.calls(f"-V 10 -- {target}", self.build("one", "echo edges_found : 1")), ["one"])

    def test_builds_take_turns_and_a_new_build_has_the_commit_measured_again(self) -> None:
        old = self.build("old")
        self.assertEqual(self.calls("-g", self.build("new"), old, seeds=2), ["new", "old", "old", "new"])
        self.assertEqual(self.calls("-g", self.build("newer"), old), ["newer", "old"])

    def test_a_missing_measurement_is_an_error_with_its_cause(self) -> None:
        for body, cause in (("echo no display >&2; exit 2", "exited with 2:\nno display"), ("echo a : 1", "no key")):
            # The second round shows that the cache does not turn a failure into a result.
            for _ in range(2):
                self.assertRaisesRegex(MeasurementError, cause, self.calls, "-g", self.build("broken", body))
        self.assertRaisesRegex(ValueError, "no median", summary, [])

    def test_a_figure_is_one_line_of_json_with_its_ratio_and_target(self) -> None:
        builds = [self.build("new"), self.build("old", "echo edges_found : 40")]
        row = Row("part", "-g", "edges_found >= 0.6 * commit, edges_found >= 20, edges_found == 20")
        lines = [json.dumps(figure.record(["new", "old"], judge=True)) for figure in measure(row, builds, self.folder)]
        records = [json.loads(line) for line in "\n".join(lines).splitlines()]
        first = records[0]
        self.assertEqual([first[key] for key in ("name", "value", "min", "max")], ["part.edges_found", 20, 10, 30])
        self.assertEqual((first["against"]["value"], first["ratio"]["value"]), (40, 0.5))
        self.assertEqual([record["met"] for record in records], [False, True, False])

    def test_every_figure_in_the_table_parses_and_has_a_name_of_its_own(self) -> None:
        figures = [(row, Figure(row.name, text)) for row in ROWS for text in row.figures.split(",")]
        self.assertEqual(len({figure.name for _, figure in figures}), len(figures))
        for row, figure in figures:
            self.assertLessEqual({figure.source, figure.divisor}, {"", *row.baselines}, figure.name)
