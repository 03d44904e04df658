"""Runs one build of pixelfuzz with one seed, and caches its campaigns."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import threading
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from . import processes
from .builds import FIXTURES, digest, fixture
from .campaign import Campaign
from .commands import WORK, MeasurementError, Output, execute, progress

# A string is split into words as by a shell. A path is one word, and a list is taken as it is.
Argument = str | Path | list[str]
DURATIONS = ("-V", "-E", "--repeat", "--reduce-time", "--walks")
PINNED = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
# Targets start here, so that their file dialogs do not depend on what is in the checkout.
EMPTY = WORK / "empty"


def cache_key(binary: Path, words: list[str]) -> str:
    """Covers the build, every word, the contents of each file or program that a word names, and AFL++'s variables."""
    named = [shutil.which(word) or word for word in words]
    contents = [digest(Path(path)) for path in named if os.path.isabs(path) and os.path.exists(path)]
    variables = sorted(item for item in os.environ.items() if item[0].startswith(("AFL_", "PIXELFUZZ_")))
    return hashlib.sha256(json.dumps([digest(binary), words, contents, variables]).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Run:
    binary: Path
    seed: int
    scale: float
    cache: Path
    scratch: Path
    env: dict[str, str] = field(default_factory=dict)

    def scaled(self, amount: float) -> int:
        # The first run of a campaign performs no actions, so one run would measure nothing.
        return max(2, round(amount * self.scale))

    def words(self, *arguments: Argument) -> list[str]:
        """Within strings, durations are scaled and each @NAME becomes the path of that fixture."""
        words: list[str] = []
        for argument in arguments:
            if not isinstance(argument, str):
                words += argument if isinstance(argument, list) else [str(argument)]
                continue
            for word in shlex.split(argument):
                if words and words[-1] in DURATIONS and "--" not in words:
                    word = str(self.scaled(int(word)))
                words.append(re.sub(r"@([\w-]+)", lambda m: str(fixture(m[1])) if m[1] in FIXTURES else m[0], word))
        return words

    def execute(self, *arguments: Argument, stdin: str = "", allow: Container[int] = (0,)) -> Output:
        """Runs any command on the benchmark's core."""
        return execute(*PINNED, *self.words(*arguments), cwd=EMPTY, env=self.env, stdin=stdin, allow=allow)

    def pixelfuzz(self, *arguments: Argument, stdin: str = "", allow: Container[int] = (0,)) -> Output:
        return self.execute(self.binary, *arguments, stdin=stdin, allow=allow)

    def script(self, lines: Iterable[str], name: str = "script.pf") -> Path:
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(["pixelfuzz 1", *lines, ""]))
        return path

    def cached(self, words: list[str], produce: Callable[[Path], object]) -> Campaign:
        """Has `produce` fill a folder with the campaign that `words` describe, unless it has finished that before."""
        folder = self.cache / cache_key(self.binary, words)
        if (folder / "finished").exists():
            progress("  This campaign is from the cache. --fresh measures it again.")
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            produce(folder)
            (folder / "finished").write_text(shlex.join(words))
        return Campaign(folder)

    def fuzz(self, *arguments: Argument) -> Campaign:
        """Runs a campaign with this seed. It is held to one core unless it has -j."""
        words = self.words(f"-s {self.seed}", *arguments)

        def produce(folder: Path) -> None:
            samples: list[dict[str, float]] = []
            ended = threading.Event()

            def sample() -> None:
                while not ended.wait(max(1, 5 * self.scale)):
                    # The statistics do not exist until the target has started.
                    with contextlib.suppress(FileNotFoundError):
                        counters = {key: Campaign(folder)[key] for key in ("run_time", "actions_done")}
                        samples.append(counters | processes.resources(processes.descendants(os.getpid())))

            sampler = threading.Thread(target=sample)
            sampler.start()
            try:
                pinning = [] if "-j" in words else PINNED
                output = execute(*pinning, self.binary, "-o", folder, *words, cwd=EMPTY, env=self.env)
            finally:
                ended.set()
                sampler.join()
            if "Stopped on request" in output.stdout:
                raise MeasurementError("a signal stopped the campaign before its end")
            (folder / "log").write_text(output.stderr)
            (folder / "samples.json").write_text(json.dumps(samples))

        return self.cached(words, produce)
