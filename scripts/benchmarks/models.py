"""The measurements of `learn`, `sanitizer` and `matrix`."""

import json
import random
import re
import shutil
from pathlib import Path
from typing import Any

from .builds import fixture
from .commands import ROOT, MeasurementError, execute
from .figures import Metrics
from .run import Run

PYTHON = ["/usr/bin/python3", "-uc"]
PHP = 'while (($line = fgets(STDIN)) !== false) { $text = substr($line, 0, -1); echo %s, "\\n"; }'
NODE = """const he = require("/usr/share/nodejs/he");
require("readline").createInterface({input: process.stdin}).on("line", line => console.log("%s", he.escape(line)))"""
UNICODE = [*PYTHON, "import html, json, sys\nfor line in sys.stdin: print(json.dumps(html.escape(json.loads(line))))"]
STB = "c_lexer connected_components divide ds dxt easy_font hexwave include leakcheck perlin rect_pack"
SANITIZERS = {
    "html-escape": [*PYTHON, "import html, sys\nfor line in sys.stdin: print(html.escape(line[:-1]))"],
    "htmlspecialchars": ["php", "-r", PHP % "htmlspecialchars($text)"],
    "addslashes": ["php", "-r", PHP % "addslashes($text)"],
    "filter-email": ["php", "-r", PHP % "filter_var($text, FILTER_SANITIZE_EMAIL)"],
    "escape-html": ["ruby", "-rcgi", "-ne", "puts CGI.escapeHTML($_.chomp); $stdout.flush"],
    "he": ["node", "-e", NODE],
}
XML = "xml.sax.saxutils.unescape(text, {'&quot;': chr(34), '&apos;': chr(39)})"
FILTER = "import re, sys, xml.sax.saxutils\nfor line in sys.stdin: text = line[:-1]; print(%s)"
# Each filter that looks ahead, with the parts that its test texts are made of.
LOOKAHEAD = {
    "remove-script": ([*PYTHON, FILTER % "text.replace('<script>', '')"], ["<script>"]),
    "remove-parent": ([*PYTHON, FILTER % "text.replace('../', '')"], ["../"]),
    "strip": ([*PYTHON, FILTER % "text.strip()"], [" ", " " * 50]),
    "xml-entities": ([*PYTHON, FILTER % XML], ["&lt;", "&gt;", "&amp;", "&quot;", "&apos;"]),
    "remove-tags": ([*PYTHON, FILTER % "re.sub('<[^>]*>', '', text)"], ["<", ">"]),
    "str-ireplace": (["php", "-r", PHP % 'str_ireplace("javascript:", "", $text)'], ["javascript:", "JavaScript:"]),
    "htmlspecialchars-decode": (
        ["php", "-r", PHP % "htmlspecialchars_decode($text)"],
        ["&lt;", "&gt;", "&amp;", "&quot;", "&#039;", "&#x27;", "&#60;"],
    ),
}


def machine(path: Path, _: Run) -> Metrics:
    example = "cargo run -q --locked -p pixelfuzz-models --example learn_machine"
    output = execute(*example.split(), path, allow=(0, 1))
    if not output.stdout:
        raise MeasurementError(output.stderr)
    states, with_oracle, _states, with_tests = map(int, output.stdout.split())
    return {"exact": output.status == 0, "states": states, "oracle_queries": with_oracle, "test_queries": with_tests}


def learning(flags: str, target: str, run: Run) -> Metrics:
    """Learns a model, and checks it against fresh random walks."""
    model = run.scratch / "model.dot"
    seconds = run.pixelfuzz("learn -V 120 -o", model, flags, target).seconds
    report = run.pixelfuzz("learn compare", model, "--walks 100", target, allow=(0, 1)).stderr
    if not (walks := re.search(r"predicts (\d+) of (\d+)", report)):
        raise MeasurementError(f"`learn compare` did not say how many walks the model predicts:\n{report}")
    states = len(json.loads(model.with_suffix(".json").read_text())["states"])
    return {"seconds": seconds, "states": states, "predicted_percent": 100 * int(walks[1]) / int(walks[2])}


def spliced(parts: list[str], chance: random.Random) -> str:
    """A text of whole and cut parts and of other characters, some of them put inside the earlier ones."""
    text = ""
    for part in chance.choices(parts, k=chance.randint(0, 8)):
        cut, place = chance.randint(0, len(part)), chance.randint(0, 2 * len(text))
        piece = chance.choice([part, part, part[:cut], part[cut:], chr(chance.randint(32, 126))])
        text = text[:place] + piece + text[place:]
    return text


def sanitizer(command: list[str], run: Run, unicode: bool = False, parts: list[str] | None = None) -> Metrics:
    """Learns a function, and compares the model with it on fresh ASCII texts, or on every character of Unicode."""
    model, chance, printable = run.scratch / "model.dot", random.Random(run.seed), list(map(chr, range(32, 127)))
    flags = "-V 60 --alphabet unicode --framing json" if unicode else ""
    seconds = run.pixelfuzz("sanitizer learn -o", model, flags, "--", command).seconds
    if unicode:
        texts = [json.dumps(chr(code)) for code in range(run.scaled(0x110000)) if not 0xD800 <= code < 0xE000]
    elif parts:
        texts = [spliced(parts, chance) for _ in range(run.scaled(100_000))]
    else:
        texts = ["".join(chance.choices(printable, k=chance.randint(0, 40))) for _ in range(run.scaled(100_000))]
    stdin, decode = "\n".join([*texts, ""]), json.loads if unicode else str
    ours = run.pixelfuzz("sanitizer apply", "--json" if unicode else "", model, stdin=stdin).stdout.split("\n")[:-1]
    pairs = zip(ours, run.execute(command, stdin=stdin).stdout.splitlines(), strict=True)
    return {"seconds": seconds, "wrong": sum(decode(one) != decode(other) for one, other in pairs)}


def matrix(run: Run) -> Metrics:
    """Tests cppcheck's options, and runs the commands of each violation from before and after its reduction."""
    sources, out = run.scratch / "sources", run.scratch / "out"
    sources.mkdir()
    for name in STB.split():
        # With this definition a header of stb is a whole library.
        header = Path(f"/usr/include/stb/stb_{name}.h").read_bytes()
        (sources / f"{name}.c").write_bytes(f"#define STB_{name.upper()}_IMPLEMENTATION\n".encode() + header)
    (calculator,) = fixture("mate-calc-afl").with_suffix(".build").glob("mate-calc-*/src")
    for name in ("lexer", "mp-convert", "mp-serializer", "prelexer", "unit"):
        shutil.copy(calculator / f"{name}.c", sources)
    flags = "-V 30 --reduce-time 240 --results stderr -- cppcheck -q --template={file}:{line}:{id} @options @@"
    run.pixelfuzz("matrix", ROOT / "corpora/spaces/cppcheck.json", "-i", sources, "-o", out, flags, allow=(0, 1))

    def shows(pair: Any) -> bool:
        outputs = (run.execute(["bash", "-c", command], allow=range(256)) for command in pair["commands"])
        left, right = (output.stdout + output.stderr for output in outputs)
        sides = (pair["only_left"], left, right), (pair["only_right"], right, left)
        return all(result in own and result not in other for results, own, other in sides for result in results)

    paths = [*out.glob("violations/direct/*.json"), *out.glob("violations/transitive/*.json")]
    violations = [json.loads(path.read_text()) for path in paths]
    # A violation has no reduced form if the time ran out before its turn.
    pairs = violations + [violation["reduced"] for violation in violations if violation["reduced"]]
    return {"violations": len(violations), "not_shown": sum(not shows(pair) for pair in pairs)}
