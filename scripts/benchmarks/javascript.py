"""The measurements of `solve` on JavaScript: against Node.js, and through a real obfuscator."""

import json
from typing import Any

from .commands import ROOT, WORK, execute, shell
from .figures import Metrics
from .run import Run

ORACLE = ROOT / "models/javascript/tests/oracle.js"
OBFUSCATOR = "javascript-obfuscator@5.8.0"
PRESETS = "default low-obfuscation medium-obfuscation high-obfuscation"
OBFUSCATE = """const [folder, optionsPreset, seed] = process.argv.slice(1), source = require("fs").readFileSync(0, "utf8");
const obfuscator = require(folder + "/node_modules/javascript-obfuscator");
console.log(obfuscator.obfuscate(source, {optionsPreset, seed: Number(seed)}).getObfuscatedCode());"""
# Each harmless script, with the texts that it brings to sinks.
SCRIPTS = {
    """var shell = new ActiveXObject("WScript.Shell"), names = ["alpha", "beta"];
    function get(name, number) {
        var request = new ActiveXObject("MSXML2.XMLHTTP");
        request.open("GET", "http://example.invalid/" + name, false);
        request.send();
        if (request.status === 200) shell.Run("cmd /c echo " + name + number);
    }
    for (var i = 0; i < names.length; i++) get(names[i], i * 3);
    console.log("done");""": [
        "WScript.Shell",
        "MSXML2.XMLHTTP",
        "GET http://example.invalid/alpha",
        "GET http://example.invalid/beta",
        "cmd /c echo alpha0",
        "cmd /c echo beta3",
    ],
    """function greet() {
        var hash = decodeURIComponent(location.hash.substring(1));
        if (hash.startsWith("name=")) document.getElementById("out").innerHTML = "Hello " + hash.slice(5);
    }
    greet();""": ["Hello <img src=x onerror=alert(1)>"],
    """const processes = require("child_process"), settings = {host: "example.invalid", count: 3};
    function ping({host, count}) { processes.execSync(`echo ping -c ${count} ${host}`); }
    ping(settings);
    eval(Buffer.from("NiAqIDc=", "base64").toString());""": ["echo ping -c 3 example.invalid", "6 * 7"],
}


def objects(output: str) -> list[Any]:
    return [json.loads(line) for line in output.split("\n") if line]


def solve(source: str, run: Run) -> tuple[list[Any], float]:
    """The paths to sinks, and the seconds that it took to find them."""
    script = run.scratch / "script.js"
    script.write_text(source)
    output = run.pixelfuzz("solve --json", script, allow=(0, 2))
    return [path for path in objects(output.stdout) if path["end"] == "sink"], output.seconds


def generated(kind: str, count: int, run: Run) -> list[Any]:
    return objects(execute("node", ORACLE, kind, str(run.seed), str(run.scaled(count))).stdout)


def concrete(run: Run) -> Metrics:
    """Compares all that generated programs write with what they write in Node.js."""
    programs, wrong = generated("concrete", 1000, run), 0
    for program in programs:
        paths, _ = solve(program["source"], run)
        wrong += [path["text"] for path in paths if path["sink"] == "document.write"] != program["texts"]
    return {"texts": sum(len(program["texts"]) for program in programs), "wrong": wrong}


def guarded(run: Run) -> Metrics:
    """Solves programs whose sink some input reaches, and runs each input that is found in Node.js."""
    results = [(program["source"], solve(program["source"], run)[0]) for program in generated("guarded", 200, run)]
    solved = [(source, path) for source, paths in results for path in paths if path["inputs"] is not None]
    lines = "\n".join(json.dumps({"source": source, "inputs": path["inputs"]}) for source, path in solved)
    answers = zip(solved, objects(execute("node", ORACLE, "run", stdin=lines).stdout), strict=True)
    with_input = sum(any(path["inputs"] is not None for path in paths) for _, paths in results)
    return {
        "missed": sum(not paths for _, paths in results),
        "wrong": sum(answer["texts"] != [path["text"]] for (_, path), answer in answers),
        "solved_percent": 100 * with_input / len(results),
    }


def obfuscated(preset: str, run: Run) -> Metrics:
    """Obfuscates each script, and counts the texts that are not recovered."""
    folder, missed, slowest = WORK / OBFUSCATOR, 0, 0.0
    if not (folder / "node_modules/javascript-obfuscator").exists():
        shell("command -v npm >/dev/null || install_packages npm")
        execute("npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, OBFUSCATOR)
    for source, texts in SCRIPTS.items():
        paths, seconds = solve(
            execute("node", "-e", OBFUSCATE, folder, preset, str(run.seed), stdin=source).stdout, run
        )
        missed, slowest = missed + len({*texts} - {path["text"] for path in paths}), max(slowest, seconds)
    return {"missed": missed, "seconds": slowest}
