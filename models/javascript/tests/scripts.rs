//! What the analysis finds in typical scripts, and what it says where it cannot tell.

use std::time::Duration;

use pixelfuzz_javascript::{Error, Finding, Limits, Reason, Report, analyse};

const LIMITS: Limits = Limits {
    paths: 60,
    branches: 24,
    steps: 2_000_000,
    time: Duration::from_hours(1),
};

fn report(source: &str) -> Report {
    analyse(source, LIMITS).unwrap()
}

/// The sink, its text, and what brings that there.
fn describe(finding: &Finding) -> String {
    let inputs = finding.inputs.as_ref().expect("an input was found").iter();
    let causes = inputs.map(|(name, datum)| format!(" <- {name} = {datum}"));
    let causes: String = causes
        .chain(finding.assumptions.iter().map(|one| format!(" if {one}")))
        .collect();
    format!(
        "{}{} {}{causes}",
        finding.sink,
        if finding.is_injection { "!" } else { "" },
        finding.text.as_ref().unwrap()
    )
}

/// Checks that each script has a finding so described, and that all its paths were followed.
fn check(cases: &[(&str, &str)]) {
    let mut failures = Vec::new();
    for (source, expected) in cases {
        let report = report(source);
        let found: Vec<_> = report.findings.iter().map(describe).collect();
        if !found.iter().any(|one| one == expected) || !report.gaps.is_empty() {
            failures.push(format!("{source}\n  {found:?} {:?}", report.gaps));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_text_of_a_dropper_is_decoded() {
    check(&[
        (
            "document.write(1 / [...new Map([[-0, 1]]).keys()][0])",
            "document.write Infinity",
        ),
        (
            r#"var f = new ActiveXObject("A.B"); f.Run(f.Name())"#,
            r#"Run {A.B.Name()} <- A.B.Name() = "{A.B.Name()}""#,
        ),
        (
            r#"eval(unescape("%65val('document.write(\"h\" + \"i\")')"))"#,
            "document.write hi",
        ),
        (
            r#"new this["Active" + "XObject"]("llehS.tpircSW".split("").reverse().join("")).run(String.fromCharCode(100, 105, 114))"#,
            "run dir",
        ),
        (
            r#"var s = WScript.CreateObject("WScript.Shell"); s.Run(s.ExpandEnvironmentStrings("%TEMP%") + "\\a.txt")"#,
            r"Run %TEMP%\a.txt",
        ),
        (
            r#"with (new ActiveXObject("MSXML2.XMLHTTP")) open("GET", "http://" + ["a", "invalid"].join("."), false)"#,
            "open GET http://a.invalid",
        ),
        (
            r#"try { missing(); } catch (e) { eval("1") }"#,
            "eval 1 if missing is not defined",
        ),
        (
            r#"if (typeof window == "undefined") eval("1")"#,
            r#"eval 1 if typeof window is "undefined""#,
        ),
        (
            r#"/*@cc_on eval("1") @*/"#,
            "eval 1 if JScript runs the code in `@cc_on` comments",
        ),
        (r#"[]["filter"]["constructor"]("eval('2')")()"#, "eval 2"),
        (
            r#"eval(Buffer.from("MSsx", "base64").toString())"#,
            "eval 1+1",
        ),
        (
            r#"document.write("<script>eval('3')</" + "script>")"#,
            "eval 3",
        ),
        (
            r#"var t = ""; setTimeout(() => eval(t), 9); setTimeout("t += 2", 5); Promise.resolve(1).then(x => t += x)"#,
            "eval 12",
        ),
        (
            r#"var n = 0, id = setInterval(() => { if (++n == 5) { clearInterval(id); eval("n") } }, 1)"#,
            "eval n",
        ),
        (
            r#"function f() { f() } try { f() } catch (e) { eval("'" + e.name + "'") }"#,
            "eval 'RangeError'",
        ),
        (
            r#"console.log = Function.prototype.bind(); console.log(1); eval("4")"#,
            "eval 4",
        ),
    ]);
}

#[test]
fn an_input_is_found_for_each_guard() {
    check(&[
        (
            r#"eval("'" + "ab"[Math.floor(Math.random() * 2)] + "'")"#,
            "eval 'a' <- Math.random() = 0.0",
        ),
        (
            r#"if (x * 7 + 19 === 864197542) eval("1")"#,
            "eval 1 <- x = 123456789.0",
        ),
        (r#"if (x > 1 && x < 2) eval("1")"#, "eval 1 <- x = 1.01"),
        (
            r#"if (x === "a") {} else if (x === 5) eval("1")"#,
            r#"eval 1 <- x = 5.0 if x is not "a""#,
        ),
        (
            r#"if (a + "-" + b === "x-yz") eval("1")"#,
            r#"eval 1 <- a = "x" <- b = "yz""#,
        ),
        (
            r##"switch (location.hash.toLowerCase()) { case "#a": break; case "#go": eval("1") }"##,
            r##"eval 1 <- location.hash = "#go""##,
        ),
        (
            r#"var k = prompt(); if (k.length == 2 && [..."hn"].every((c, i) => (k.charCodeAt(i) ^ 7) == c.charCodeAt(0))) eval("1")"#,
            r#"eval 1 <- prompt() = "oi""#,
        ),
    ]);
}

#[test]
fn a_probe_gets_through_only_where_nothing_stops_it() {
    check(&[
        (
            "var name = window.name; eval(name)",
            r#"eval! alert(1) <- name = "alert(1)""#,
        ),
        (
            "new App({ methods: [{ run(code) { eval(code) } }] })",
            r#"eval! alert(1) <- code = "alert(1)""#,
        ),
        (
            "window.api = { run(code) { eval(code) } }",
            r#"eval! alert(1) <- code = "alert(1)" if a method of api is called from outside the script"#,
        ),
        (
            r#"var h = location.hash.substring(1); if (h.indexOf("x=") === 0) document.getElementById("a").innerHTML = h.slice(2)"#,
            r##"innerHTML! <img src=x onerror=alert(1)> <- location.hash = "#x=<img src=x onerror=alert(1)>""##,
        ),
        (
            r#"a.innerHTML = location.hash.replace(/</g, "&lt;")"#,
            r##"innerHTML #x <- location.hash = "#x""##,
        ),
        (
            r#"a.innerHTML = location.hash.replace(/</g, c => "&lt;")"#,
            r##"innerHTML #x <- location.hash = "#x""##,
        ),
        (
            "a.innerHTML = clean(location.hash)",
            r#"innerHTML {clean(location.hash)} <- clean(location.hash) = "{clean(location.hash)}""#,
        ),
        (
            "eval(atob(location.hash.slice(1)))",
            r##"eval! alert(1) <- location.hash = "#YWxlcnQoMSk=""##,
        ),
        (
            r#"addEventListener("message", e => setTimeout(e.data))"#,
            r#"setTimeout! alert(1) <- e.data = "alert(1)""#,
        ),
        (
            r#"import { exec } from "node:child_process"; export async function ping(host) { exec(`ping ${await host}`) }"#,
            r#"child_process.exec! ping ;id; <- host = ";id;""#,
        ),
        (
            r#"require("child_process").spawn("ls", [process.argv[2]])"#,
            r#"child_process.spawn ls x <- process.argv[2] = "x""#,
        ),
        (
            "function run(code) { eval(code) }",
            r#"eval! alert(1) <- code = "alert(1)" if run() is called from outside the script"#,
        ),
    ]);
}

#[test]
fn a_sink_that_cannot_be_reached_has_no_path() {
    for source in [
        "",
        r#"if (x > 5 && x < 3) eval("1")"#,
        r#"if (Math.floor(Math.random() * 3) > 2) eval("1")"#,
        r##"if (location.hash === "#ab" && location.hash.endsWith("a")) eval("1")"##,
        r#"function f() { eval("1") } if (0) f()"#,
        r#"function eval(x) {} eval("1"); WScript.Quit(); document.write(1)"#,
    ] {
        let report = report(source);
        assert!(
            report.findings.is_empty() && report.gaps.is_empty(),
            "{source}: {report:?}"
        );
    }
}

#[test]
fn what_is_not_followed_is_named_with_its_line() {
    for (source, reason, words) in [
        ("while (true) {}", Reason::Bound, "steps"),
        ("for (var s = 'a'; ; ) s += s", Reason::Bound, "a string of"),
        ("[].length = 4e9", Reason::Bound, "memory"),
        ("'a'.repeat(1e9)", Reason::Bound, "a string of"),
        (
            "/(a+)+$/.test('a'.repeat(50) + 'b')",
            Reason::Bound,
            "backtracks",
        ),
        (
            "for (var i = 0; i < n; i++) {}",
            Reason::Bound,
            "--branches",
        ),
        ("setInterval(function () {}, 1)", Reason::Bound, "timer"),
        ("(function* () {})()", Reason::Unsupported, "generator"),
        ("1n", Reason::Unsupported, "BigInt"),
        (
            "try { 'a'.normalize() } catch (e) {}",
            Reason::Unsupported,
            "`normalize`",
        ),
        ("null.x", Reason::Error, "TypeError"),
        ("(function f() { f() })()", Reason::Error, "RangeError"),
    ] {
        let gaps = report(&format!("\n\n{source}")).gaps;
        let is_named = gaps
            .iter()
            .any(|gap| (gap.line, gap.reason) == (3, reason) && gap.message.contains(words));
        assert!(is_named, "{source}: {gaps:?}");
    }
}

#[test]
fn deep_nesting_is_refused_and_long_chains_are_not() {
    let too_many = 150_000;
    for start in [
        "(",
        "[",
        "{",
        "`${",
        "!",
        "a=",
        "a=>",
        "a?b:",
        "if(a)",
        "if(a);else ",
        "new ",
        "a:",
        "a**",
        "a.",
        "f()",
    ] {
        let source = format!("{}x", start.repeat(too_many));
        assert!(
            matches!(analyse(&source, LIMITS), Err(Error::Syntax(_))),
            "{start}"
        );
    }
    let nested = format!("eval({}'1'{})", "(".repeat(5000), ")".repeat(5000));
    let chained = format!("eval('1'{})", "+''".repeat(too_many));
    check(&[(&nested, "eval 1"), (&chained, "eval 1")]);
    let gaps = report("eval('('.repeat(1e6))").gaps;
    assert!(gaps[0].message.contains("nested too deeply"), "{gaps:?}");
}
