"""The measurements of fuzzing and replaying that need more than the arguments of one campaign."""

import contextlib
import dataclasses
import json
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import mean

from . import processes
from .builds import digest
from .campaign import Campaign
from .commands import ROOT, MeasurementError, execute
from .figures import Metrics
from .run import EMPTY, PINNED, Argument, Run

LIB = ROOT / "scripts/lib"
# For each kind of tap: its place in a script, and the commands that pixelfuzz sends to a phone for it.
WINDOWS = "dumpsys window windows; dumpsys window displays"
WIDGETS = f"{WINDOWS}; f=/data/local/tmp/dump; rm -f $f; uiautomator dump $f; cat $f; {WINDOWS}"
TAPS = {"point": ("5 5", f"input tap 5 68; {WINDOWS}"), "widget": ('"Connect"', f"input tap 500 400; {WIDGETS}")}
# The package and the command of a real program in each language.
PROGRAMS = {
    "drawing": "drawing",
    "idle": "idle",
    "logisim": "java -jar /usr/bin/logisim",
    "kontrast": "kontrast",
    "yelp": "yelp help:mate-calc",
}


def replays(script: str, arguments: str, run: Run) -> Metrics:
    """Replays a script of corpora/ several times, and counts the crashes and the commonest coverage map."""
    output = run.pixelfuzz("replay --json", ROOT / "corpora" / script, arguments, allow=(0, 1))
    results = [json.loads(line) for line in output.stdout.splitlines()]
    metrics = {"crash_percent": 100 * mean(result["outcome"] == "crash" for result in results)}
    if maps := Counter(result["coverage_hash"] for result in results if result.get("coverage_hash")):
        metrics["same_map_percent"] = 100 * max(maps.values()) / len(results)
    return metrics


def screens(application: str, run: Run) -> Metrics:
    """Compares the last screen of a script with the one that xdotool reaches in real time, without pixelfuzz."""
    script, plain = LIB / f"screens/{application}.pf", run.scratch / "plain.png"
    flags = "--reset snapshot --frames merged --pace 1000"
    run.pixelfuzz("replay", flags, "--screenshots", run.scratch, script, "--", application)
    execute(LIB / "plain-replay.sh", script, plain, application)
    comparison = execute("compare", "-metric", "AE", run.scratch / f"{script.name}.png", plain, "null:", allow=(0, 1))
    return {"different_pixels": float(comparison.stderr.split()[0])}


def depth(run: Run) -> Metrics:
    """Compares the coverage of a long campaign, at half its time, with that of a random one of half the length."""
    guided, blind = run.fuzz("-g -V 600 -- @mate-calc-afl"), run.fuzz("-g -V 300 --mutate random -- @mate-calc-afl")
    curve, goal = guided.coverage_curve(), blind["edges_found"]
    edges = [edges for seconds, edges in curve if seconds <= run.scaled(300)][-1]
    catch_up = next((seconds for seconds, edges in curve if edges >= goal), guided["run_time"])
    return {
        "edges": edges,
        "edge_ratio": edges / goal,
        "catch_up_percent": 100 * catch_up / blind["run_time"],
        **{metric: guided[metric] for metric in ("actions_per_sec", "peak_mib", "mib_growth")},
    }


def sooner(application: str, run: Run) -> Metrics:
    """Counts the blocks that a queue reaches with real input: of 30 s with direct input, or else of 300 s."""
    is_direct = "--input" in run.pixelfuzz("fuzz --help").stdout
    campaign = run.fuzz(f"-g -V {30 if is_direct else 300} -- {application}")
    # An entry that another begins with would add only what runs while it settles.
    scripts = sorted((path.read_text(), path) for path in campaign.files("queue/id:*"))
    longest = [path for (one, path), (other, _) in pairwise([*scripts, ("", Path())]) if not other.startswith(one)]
    # The program and each of its own libraries have a line.
    counts = re.findall(r"(\d+) of \d+ blocks", run.pixelfuzz("coverage --frames all", *longest).stdout)
    if not counts:
        raise MeasurementError("`pixelfuzz coverage` printed no number of blocks")
    agreement = campaign["direct_agreement"] if is_direct else 100
    return {"blocks": sum(map(int, counts)), "agreement_percent": agreement}


def against_blind(command: str, run: Run) -> Metrics:
    """Compares a campaign with one that has no coverage, by the lines or blocks that their queues reach."""
    guided, blind = (run.fuzz(f"-g {flag} -V 60 -- /usr/bin/{command}") for flag in ("", "-n"))

    def reached(campaign: Campaign) -> float:
        summaries = run.pixelfuzz("coverage --missed 0", campaign.folder).stdout.splitlines()
        # The first count after the functions is that of blocks, or else that of lines.
        return sum(int(count) for line in summaries for count in re.findall(r"functions \S+, (\d+) of", line))

    return {
        "reached": reached(guided),
        "blind_reached": reached(blind),
        "speed_against_blind": guided["actions_per_sec"] / blind["actions_per_sec"],
        **{metric: guided[metric] for metric in ("confirmed", "actions_per_sec")},
    }


def known_bugs(scripts: list[Path], run: Run) -> Metrics:
    """Gives the time to each of an application's known bugs, which is the whole duration for one that is missed."""
    command = re.findall(r"# command: (.*)", scripts[0].read_text())[0]
    campaign, metrics = run.fuzz(f"-g -V 600 -- {command}"), {"found": 0.0}
    for script in scripts:
        replayed = run.pixelfuzz("replay --json --criticals", script, f"-- {command}", allow=(1,))
        signature = json.loads(replayed.stdout)["signature"]
        times = [
            finding["first_seen_seconds"]
            for finding in campaign.findings().values()
            if signature in [one["signature"] for one in (finding, *finding.get("merged", []))]
        ]
        metrics["found"] += bool(times)
        metrics[f"seconds_to_{script.stem.rpartition('-')[2]}"] = min(times, default=campaign["run_time"])
    return metrics


def emulated(run: Run) -> Metrics:
    """Gives the time under QEMU to a fifth more edges than blind actions reach in 30 s."""
    goal = run.fuzz("-g -Q -V 30 --mutate random -- mate-calc")["edges_found"] * 1.2
    campaign = run.fuzz("-g -Q -V 120 -- mate-calc")
    times = (seconds for seconds, edges in campaign.coverage_curve() if edges >= goal)
    return {"seconds": next(times, campaign["run_time"]), "edges_found": campaign["edges_found"]}


def minimize(run: Run) -> Metrics:
    small = run.scratch / "small.pf"
    output = run.pixelfuzz("minimize", ROOT / "corpora/crashes/mate-calc-raw", "-o", small, "-- mate-calculator")
    return {"actions": len(small.read_text().splitlines()) - 1, "seconds": output.seconds}


def file_mode(fuzzer: str, target: str, run: Run) -> Metrics:
    """Fuzzes stb_image with either fuzzer. afl-showmap counts the edges of both queues, so that they compare."""
    arguments = f"-i @images -V 60 -- {target}"

    def afl_fuzz(folder: Path) -> None:
        run.execute(LIB / "plain-afl.sh", f"afl-fuzz -s {run.seed} -o", folder, arguments)

    if fuzzer == "afl-fuzz":
        campaign = run.cached(run.words(f"afl-fuzz -s {run.seed}", arguments), afl_fuzz)
    else:
        campaign = run.fuzz(arguments)
    queue, edges = campaign.folder / "default/queue", campaign.folder / "edges"
    run.execute(LIB / "plain-afl.sh", "afl-showmap -q -C -e -t 5000 -i", queue, "-o", edges, "-- @image-fork @@")
    return {"execs_per_sec": campaign["execs_per_sec"], "edges": len(edges.read_text().splitlines())}


def cost(what: str, amount: int, run: Run) -> Metrics:
    """Measures the time, and the memory of the largest process, for an input that is large in one respect."""
    size, usage, out = run.scaled(amount), run.scratch / "usage", run.scratch / "out"
    command: list[Argument]
    match what:
        case "actions":
            command = ["-g -i", run.script(["click 150 5"] * size), "-o", out, ["-E", "2"], "-- @unruly"]
        case "characters":
            command = ["replay", run.script([f'type "{" " * size}"']), "-- @unruly"]
        case "widgets":
            command = ["replay", run.script(['expect "Box 7" contains ""'] * 100), f"-t 600000 -- @crowd {size}"]
        case "windows":
            command = ["replay", run.script(["click 5 5"]), f"--widgets -- @unruly windows {size}"]
        case _:
            seeds = [run.script([f"click {index % 200} {index // 200}"], f"seeds/{index}") for index in range(size)]
            command = ["-g -i", seeds[0].parent, "-o", out, f"-E {amount * 11 // 10} -- @unruly"]
    output = run.execute("/usr/bin/time -f %M -o", usage, run.binary, *command)
    return {"seconds": output.seconds, "mib": int(usage.read_text()) / 1024}


def keeps_running(campaign: Campaign, process: subprocess.Popen[bytes]) -> bool:
    """Waits until the count of runs has risen twice, since the first rise may be from before a kill."""
    counts: set[float] = set()
    deadline = time.monotonic() + 240
    while len(counts) < 3 and process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            counts.add(campaign["execs_done"])
        time.sleep(0.2)
    return len(counts) == 3


def kills(run: Run) -> Metrics:
    """Kills each kind of a campaign's processes in turn, and resumes the campaign when it was pixelfuzz itself."""
    campaign, chance = Campaign(run.scratch / "out"), random.Random(run.seed)
    command = run.words("env AFL_AUTORESUME=1", run.binary, "-o", campaign.folder, "-j 2 -g -- mate-calc")
    victims = (["Xvfb", "pixelfuzz", "mate-calc", "itself"] * 50)[-max(4, run.scaled(50)) :]

    def saved() -> set[tuple[Path, str]]:
        # Trimming replaces the contents of a queue entry, so only its name has to stay.
        bugs = campaign.files("crashes/id:*") + campaign.files("hangs/id:*")
        return {(path, "") for path in campaign.files("queue/id:*")} | {(path, digest(path)) for path in bugs}

    lost = stuck = 0
    while victims:
        with subprocess.Popen(command, cwd=EMPTY, stdout=subprocess.DEVNULL) as process:
            try:
                while victims and process.returncode is None:
                    stuck += not keeps_running(campaign, process)
                    before, victim = saved(), victims.pop(0)
                    time.sleep(chance.uniform(0, 2))
                    if victim == "itself":
                        process.kill()
                        process.wait()
                    elif process.poll() is None:
                        kill_one(victim, process.pid, chance)
                    lost += len(before - saved())
            finally:
                process.kill()
    scripts = [path for path, _ in saved()] + campaign.files("findings/*/minimized.pf")
    damaged = sum(run.pixelfuzz("show", path, allow=(0, 2)).stdout != path.read_text() for path in scripts)
    damaged += run.pixelfuzz("report", campaign.folder).stderr.count("warning")
    return {"saved": len(saved()), "lost": lost, "damaged": damaged, "stuck": stuck}


def kill_one(name: str, ancestor: int, chance: random.Random) -> None:
    for _ in range(100):
        # There may be no such process just now, or it may end before the signal comes.
        with contextlib.suppress(IndexError, ProcessLookupError):
            return os.kill(chance.choice(processes.named(name, processes.descendants(ancestor))), signal.SIGKILL)
        time.sleep(0.1)
    raise MeasurementError(f"the campaign had no process called {name} to kill")


@contextlib.contextmanager
def phone(run: Run, *variations: str) -> Iterator[tuple[Run, Path]]:
    """Starts a simulated phone, with variations that fixtures/android/phone.h lists.

    It yields a run whose adb reaches only that phone, and the folder of its files.
    """
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        command = run.words(PINNED, LIB / "phones.sh", Path(folder), "@phone @without-vsock 35")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            if not process.stdout or process.stdout.readline() != b"ready\n":
                raise MeasurementError("the simulated phone did not start. Its own message is above.")
            for name in variations:
                Path(folder, "1", name).touch()
            # A cached campaign would tell nothing about this phone, so the cache goes when the run does.
            env = {"ADB_SERVER_SOCKET": f"localfilesystem:{folder}/adb"}
            yield dataclasses.replace(run, env=env, cache=run.scratch), Path(folder, "1")


def tap_cost(kind: str, run: Run) -> Metrics:
    """Subtracts from the time of a tap that of the same commands in a loop on the phone."""
    place, commands = TAPS[kind]
    taps, flags = run.scaled(1000), "--android --pace 0 --settle 0 -- org.example.bank"
    with phone(run) as (attached, _):
        whole = attached.pixelfuzz("replay", run.script([f"tap {place}"] * taps), flags)
        start = attached.pixelfuzz("replay", run.script([]), flags)
        loop = attached.execute(["adb", "shell", f"for _ in $(seq {taps}); do {commands}; done >/dev/null 2>&1"])
    return {"own_ms": 1000 * (whole.seconds - start.seconds - loop.seconds) / taps}


def android_campaign(arguments: str, variations: str, run: Run) -> Metrics:
    with phone(run, *variations.split()) as (attached, files):
        campaign = attached.fuzz(f"-g --android {arguments}")
        attached.pixelfuzz("triage", "--android-server @u2-jar" if "@u2-jar" in arguments else "", campaign.folder)
        # The phone logs each event that leaves the application, and creates the log only then.
        stray = (files / "trespass").read_text().count("\n") if (files / "trespass").exists() else 0
    lengths = [finding["actions"] for finding in campaign.confirmed().values()]
    return {"confirmed": len(lengths), "actions": sum(lengths), "stray_events": stray}


def android_speed(server: str, run: Run) -> Metrics:
    """Fuzzes with default settings on a phone that is as slow as a real one. Without bugs, all time is search."""
    with phone(run, "timed", "fixed") as (attached, _):
        campaign = attached.fuzz(f"-g -V 600 --android --android-server {server} -- org.example.planner")
        # The statistics round the rate too coarsely for plain adb.
        return {"actions_per_sec": campaign["actions_done"] / campaign["run_time"]}


def trial(package: str, command: str, run: Run) -> Metrics:
    """Fuzzes Debian's build of an application, and finishes the triage. TRIAL_KEEP saves the findings' scripts."""
    program, *arguments = command.split()
    seconds, display = os.environ.get("TRIAL_SECONDS", "600"), os.environ.get("TRIAL_DISPLAY", "auto")
    campaign = run.fuzz(f"-g -V {seconds} --display {display} --", Path("/usr/bin", program), arguments)
    run.pixelfuzz("triage", campaign.folder)
    for folder, finding in campaign.confirmed().items() if "TRIAL_KEEP" in os.environ else []:
        version = execute("dpkg-query", "-W", "-f", "${Version}", package).stdout
        header = f"# {command}, of {package} {version}\n# {' '.join(finding['title'].splitlines())}\n"
        kept = ROOT / "corpora/findings" / package / f"{folder.name[:8]}.pf"
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(header + (folder / "minimized.pf").read_text())
    return campaign
