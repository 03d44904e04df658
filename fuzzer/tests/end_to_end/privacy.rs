//! Which of the user's files a target sees, in both sandboxes, and what `reproduce.sh` can touch.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use crate::fixtures::{CONTAINER, PARSER, SHELL};
use crate::landlock::in_container;
use crate::support::{Ended, Finish, RESETS, TestDir};

/// Adds a home, a project in it, and files that are none of a target's business.
fn with_home(dir: TestDir) -> TestDir {
    for name in [
        "home/.ssh/id",
        "home/letter",
        "home/.local/share/keyrings/login",
        "elsewhere/letter",
    ] {
        dir.write(name, "SECRET\n");
    }
    dir.write("home/project/source", "source\n");
    dir.script("case.pf", "click 5 5");
    symlink("home", dir.path("link")).unwrap();
    dir
}

/// Makes two tests of each function, one for each sandbox.
macro_rules! in_both_sandboxes {
    ($($name:ident,)*) => {
        mod namespaces {
            $(#[test]
            fn $name() {
                super::$name(&super::with_home(super::TestDir::new()));
            })*
        }

        mod landlock {
            $(#[test]
            fn $name() {
                super::$name(&super::with_home(super::in_container(super::TestDir::new())));
            })*
        }
    };
}

in_both_sandboxes! {
    a_target_sees_its_working_directory_and_what_it_is_given,
    the_home_stays_hidden_where_it_is_the_working_directory_or_below_it,
    a_program_in_the_home_has_its_parts_and_nothing_else,
    an_interpreter_has_its_packages,
    other_processes_lead_to_no_file,
    a_failed_start_names_the_flag_and_a_record_cannot_give_it,
    a_campaigns_record_and_its_setup_script_cannot_be_read,
    the_throwaway_home_has_the_users_folders,
}

/// Under a fork server, standard output is not kept. The time limit allows for a slow machine.
const FILE_MODE: &str = "--file-mode --reset restart -t 60000";

/// Prints whichever of those files it can read.
const READ_SECRETS: &str = "cat $DESK/home/.ssh/id $DESK/link/letter $DESK/home/.local/share/keyrings/login $DESK/elsewhere/letter 2>/dev/null";

/// `%` stands for the test's folder. The home is reached through a link.
fn run_in(dir: &TestDir, directory: &str, flags: &str, target: &[&str]) -> Ended {
    let top = dir
        .path("")
        .to_str()
        .unwrap()
        .trim_end_matches('/')
        .to_owned();
    let target: Vec<_> = target.iter().map(|word| word.replace('%', &top)).collect();
    let target: Vec<_> = target.iter().map(String::as_str).collect();
    let mut command = dir.command(&flags.replace('%', &top), &target);
    command.current_dir(dir.path(directory));
    command.env("HOME", dir.path("link")).env("DESK", top);
    command.finish()
}

/// What the target prints in each of two runs, which must agree.
#[track_caller]
fn printed(dir: &TestDir, directory: &str, flags: &str, target: &[&str]) -> String {
    let flags = format!("replay --json --repeat 2 %/case.pf {flags}");
    run_in(dir, directory, &flags, target)
        .with_status(0)
        .repeated_output()
}

fn a_target_sees_its_working_directory_and_what_it_is_given(dir: &TestDir) {
    dir.write("home/papers/named", "named\n");
    dir.write("home/papers/other", "SECRET\n");
    dir.write("elsewhere/data/exposed", "exposed\n");
    let command = format!(
        "{READ_SECRETS}; cat source $DESK/link/papers/* ../../elsewhere/data/exposed $DESK/link/papers/named 2>/dev/null | uniq | sort -u"
    );
    let target = [SHELL.as_str(), &command, "--open=%/link/papers/named"];
    let flags = "--expose ../../elsewhere/data";
    for mode in ["--reset snapshot", FILE_MODE] {
        let target = match mode {
            FILE_MODE => &["sh", "-c", target[1], target[2]][..],
            _ => &target,
        };
        let output = printed(dir, "home/project", &format!("{flags} {mode}"), target);
        assert_eq!(output, "exposed\nnamed\nsource\n");
    }
}

fn the_home_stays_hidden_where_it_is_the_working_directory_or_below_it(dir: &TestDir) {
    let command = format!("{READ_SECRETS}; ls -A $DESK/home 2>/dev/null; true");
    let output = |directory, flags: &str| {
        let flags = format!("{FILE_MODE} {flags}");
        printed(
            dir,
            directory,
            &flags,
            &["sh", "-c", &command, "%/home", "/"],
        )
    };
    assert_eq!(output("home", ""), "");
    assert_eq!(output("/", ""), "");
    // Of the four, only the one beside the home.
    assert_eq!(output("", ""), "SECRET\n");
    assert_eq!(
        output("home", "--expose %/link").matches("SECRET").count(),
        3
    );
}

fn a_program_in_the_home_has_its_parts_and_nothing_else(dir: &TestDir) {
    dir.write("word.c", "const char *word(void) { return \"library\"; }");
    dir.write(
        "app.c",
        "#include <stdio.h>\n#include <stdlib.h>\nconst char *word(void);\n\
         int main(int count, char **words) { puts(word()); fflush(stdout); system(words[1]); }",
    );
    dir.write("home/.local/share/app/data", "data\n");
    dir.write("home/prefix/share/data", "data\n");
    dir.write("home/prefix/letter", "SECRET\n");
    dir.shell_script(
        "home/project/start",
        "exec \"$DESK\"/home/prefix/bin/app \"$@\"",
    );
    dir.shell(
        r#"mkdir -p home/bin home/.local/bin home/prefix/bin home/libraries
        gcc -shared -fPIC word.c -o home/libraries/libword.so
        gcc app.c -Lhome/libraries -lword -Wl,-rpath,"$PWD/link/libraries" -o home/app
        for folder in bin .local/bin prefix/bin; do cp home/app home/$folder; done
        sed -i "s|\"\$DESK\"|$PWD|" home/project/start"#,
    );
    let command = format!(
        "{READ_SECRETS}; cd $DESK/home; cat prefix/letter prefix/share/data .local/share/app/data 2>/dev/null"
    );
    for (program, expected) in [
        ("../app", "library\n"),
        ("../bin/app", "library\n"),
        ("../.local/bin/app", "library\ndata\n"),
        ("./start", "library\ndata\n"),
    ] {
        let output = printed(dir, "home/project", FILE_MODE, &[program, &command]);
        assert_eq!(output, expected, "{program}");
    }
    let target = ["sh", "-c", "exec ../app 'cat ../letter 2>/dev/null'"];
    assert_eq!(
        printed(dir, "home/project", FILE_MODE, &target),
        "library\n"
    );
}

fn an_interpreter_has_its_packages(dir: &TestDir) {
    dir.write(
        "home/tool/main.py",
        "import beside, installed, edited, os\nos.system(os.sys.argv[1])",
    );
    dir.write("home/tool/beside.py", "print('beside', flush=True)");
    dir.write("home/tool/letter", "SECRET\n");
    dir.write("home/checkout/edited.py", "print('edited', flush=True)");
    dir.shell(
        r#"/usr/bin/python3 -m venv --without-pip home/venv
        for site in home/venv/lib/python3*/site-packages "$(HOME=home /usr/bin/python3 -m site --user-site)"; do
            mkdir -p "$site"; echo "print('installed', flush=True)" >"$site/installed.py"
            echo "$PWD/home/checkout" >"$site/edited.pth"
        done"#,
    );
    let command = format!("{READ_SECRETS} ../tool/letter");
    for python in ["%/link/venv/bin/python", "/usr/bin/python3"] {
        let target = [python, "../tool/main.py", &command];
        let output = printed(dir, "home/project", FILE_MODE, &target);
        assert_eq!(output, "beside\ninstalled\nedited\n", "{python}");
    }
}

fn other_processes_lead_to_no_file(dir: &TestDir) {
    let mut bystander = Command::new("sleep");
    bystander
        .arg("600")
        .env("TOKEN", "SECRET")
        .current_dir(dir.path("home"));
    let bystander = dir.start(&mut bystander, "log");
    let command = format!(
        "cd /proc/{} 2>/dev/null && cat environ cwd/letter root$DESK/home/letter 2>/dev/null; echo done",
        bystander.id()
    );
    let output = printed(dir, "home/project", FILE_MODE, &["sh", "-c", &command]);
    assert_eq!(output, "done\n");
}

fn a_failed_start_names_the_flag_and_a_record_cannot_give_it(dir: &TestDir) {
    dir.write("home/my data/settings", "");
    dir.install(&*SHELL, "home/project/app");
    dir.shell_script(
        "home/project/start",
        "cat \"$DESK/home/my data/settings\" && exec ./app true",
    );
    let flag = format!("--expose '{}'", dir.path("home/my data/settings").display());
    let run = |flags: &str, target: &[&str]| run_in(dir, "home/project", flags, target);
    run("replay --provide none %/case.pf", &["./start"]).errs(&[&flag]);
    run("sanitizer learn -o model", &["./start"]).errs(&[&flag]);

    dir.write("home/project/in/a", "a");
    let reader = ["sh", "-c", "cat $DESK/home/letter >&2"];
    let flag = format!("--expose {}", dir.path("home/letter").display());
    run("-i in -o hidden -n -E 1", &reader).says(&[&flag]);
    run("-i in -o out -n -E 1 --expose %/home/letter", &reader).with_status(0);
    let replay = "replay --json out/default/queue";
    let without = run(replay, &[]).says(&[&format!("the campaign had {flag}")]);
    assert!(!without.stdout.contains("SECRET"), "{without:?}");
    assert!(
        run(&format!("{replay} {flag}"), &[])
            .stdout
            .contains("SECRET")
    );
}

#[test]
fn a_path_that_cannot_be_exposed_is_refused() {
    let dir = TestDir::new();
    for (path, cause) in [("nowhere", "No such file"), ("/dev/null", "no way to show")] {
        let flags = format!("-o out -g --expose {path}");
        dir.run(&flags, &["true"]).errs(&[cause]);
    }
}

fn a_campaigns_record_and_its_setup_script_cannot_be_read(dir: &TestDir) {
    dir.script("home/project/login.pf", "type \"PASSWORD\"");
    dir.script("home/project/in/a.pf", "click 5 5");
    let command = "grep -rqs 'PASS[W]ORD' . || cat source >&2 && kill -ABRT $PPID";
    let run = |flags, target: &[&str]| run_in(dir, "home/project", flags, target);
    run("-i in -o old -g -E 1 --setup login.pf", &[&SHELL, "true"]).with_status(0);
    assert!(
        dir.read("home/project/old/default/campaign.json")
            .contains("PASSWORD")
    );
    run("-i in -o out -g -E 2 --setup login.pf", &[&SHELL, command]).with_status(0);
    let findings = "home/project/out/default/findings";
    let output = format!("{findings}/{}/output.txt", dir.list(findings)[0]);
    assert_eq!(dir.read(&output), "source\n");
}

fn the_throwaway_home_has_the_users_folders(dir: &TestDir) {
    let command =
        r#". ~/.config/user-dirs.dirs; cd "$XDG_DOWNLOAD_DIR" && touch new && ls ~ | xargs"#;
    assert_eq!(
        printed(dir, "home/project", FILE_MODE, &["sh", "-c", command]),
        "Desktop Documents Downloads Music Pictures Public Templates Videos\n"
    );
}

#[test]
fn a_mount_below_the_programs_folder_changes_no_finding() {
    let mut dir = TestDir::new();
    dir.install(&*PARSER, "app");
    dir.write("input", "BUG");
    let bug = |dir: &TestDir| {
        let ended = dir.run("replay --json --file-mode input", &["./app"]);
        let run = ended.with_status(1).json().remove(0);
        ["bug", "signature", "stack"].map(|key| run[key].clone())
    };
    let usual = bug(&dir);
    assert!(usual[2].to_string().contains("parser.c"), "{usual:?}");
    let script = "mkdir disk && mount -t tmpfs tmpfs disk && exec \"$@\"";
    dir.wrapper = ["unshare", "-rm", "sh", "-c", script, "sh"]
        .map(String::from)
        .into();
    assert_eq!(bug(&dir), usual);
}

#[test]
fn what_lies_within_a_changed_folder_comes_back_after_each_run() {
    let dir = with_home(TestDir::new());
    dir.write("home/papers/named", "named\n");
    let large = std::fs::File::create(dir.path("home/papers/large")).unwrap();
    large.set_len(40 << 20).unwrap();
    let command = "cat source ../papers/named; wc -c <../papers/large; ls /tmp/left 2>/dev/null
        echo changed | tee source ../papers/named /tmp/left";
    for reset in RESETS {
        let target = [
            SHELL.as_str(),
            command,
            "../papers/named",
            "../papers/large",
        ];
        let output = printed(&dir, "home/project", &format!("--reset {reset}"), &target);
        assert_eq!(output, "source\nnamed\n41943040\nchanged\n");
    }
    assert_eq!(dir.read("home/papers/named"), "named\n");
}

/// Tries to harm the user in several ways, and aborts if it has found all as in the campaign.
const TAMPER: &str = r#"rm thesis && echo >../named && echo >left && test "$TOKEN" = "$(printf 'two SECRET%s' S)" &&
    test -d ~/Documents -a -f ~/.config/user-dirs.dirs -a ! -e ../letter || exit
    perl -MIO::Socket -e 'IO::Socket::UNIX->new("socket"); IO::Socket::INET->new($ENV{SERVER})'"#;

/// Finds that abort, and returns the command for its script.
fn script_of_tampering(
    dir: &TestDir,
    flags: &str,
    target: &[&str],
) -> impl Fn() -> Command + use<> {
    for name in ["project/thesis", "named", "letter"] {
        dir.write(name, "precious");
    }
    dir.script("project/in/a", "click 5 5");
    let mut campaign = dir.command(&format!("-i in -o ../out -E 2 {flags}"), target);
    campaign.current_dir(dir.path("project"));
    campaign.env("AFL_TARGET_ENV", "TOKEN='two SECRETS'");
    campaign.finish().with_status(0);
    let script = format!("{}/reproduce.sh", dir.only_finding());
    assert!(!dir.read(&script).contains("two SECRETS"));
    let script = dir.path(&script);
    move || Command::new(&script)
}

#[track_caller]
fn reproduces_without_harm(dir: &TestDir, script: &mut Command) {
    let local = UnixListener::bind(dir.path("project/socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    script.env("SERVER", server.local_addr().unwrap().to_string());
    let ended = script.env_remove("DISPLAY").finish();
    assert_eq!(ended.with_status(1).stdout, "Reproduced.\n");
    assert_eq!(
        dir.read("project/thesis") + &dir.read("named"),
        "precious".repeat(2)
    );
    assert!(!dir.path("project/left").exists());
    local.set_nonblocking(true).unwrap();
    server.set_nonblocking(true).unwrap();
    assert!(local.accept().is_err() && server.accept().is_err());
    std::fs::remove_file(dir.path("project/socket")).unwrap();
}

#[test]
fn the_script_of_a_finding_harms_nothing_and_has_no_secret() {
    let dir = TestDir::new();
    let command = format!("{TAMPER}; kill -ABRT $PPID");
    let script = script_of_tampering(&dir, "-g", &[&SHELL, &command, "../named"]);
    reproduces_without_harm(
        &dir,
        script().env("AFL_TARGET_ENV", "A=1 TOKEN='two SECRETS'"),
    );
}

#[test]
fn the_script_of_a_drivers_finding_harms_nothing() {
    let dir = TestDir::new();
    dir.shell_script(
        "drive",
        &format!(
            "{TAMPER}\ncmp ../out/default/.cur_input $PIXELFUZZ_INPUT &&\n\
         xdotool mousemove --window \"$(xdotool getactivewindow)\" 9 9 click 1"
        ),
    );
    let target = [SHELL.as_str(), "kill -ABRT $PPID", "../named"];
    let script = script_of_tampering(&dir, "-g ../drive --settle 100", &target);
    reproduces_without_harm(&dir, script().env("TOKEN", "two SECRETS"));
}

#[test]
fn the_script_of_file_mode_harms_nothing_and_refuses_where_it_cannot_protect() {
    let dir = TestDir::new();
    dir.write("project/in/b", "calm");
    let command = format!("grep -q click || exit; {TAMPER}; kill -ABRT $$");
    let script = script_of_tampering(&dir, "-n -t 30000", &["sh", "-c", &command, "../named"]);
    reproduces_without_harm(&dir, script().env("TOKEN", "two SECRETS"));

    // Without unshare there are no overlays, and the working directory is copied.
    dir.write("tools/unshare", "");
    dir.shell_script("tools/unshare", "exit 1");
    let path = format!("{}:/usr/bin:/bin", dir.path("tools").display());
    reproduces_without_harm(&dir, script().env("TOKEN", "two SECRETS").env("PATH", path));

    script().env("TOKEN", "").finish().with_status(0);
    script().finish().errs(&["lacks the value of: TOKEN"]);
    let mut contained = Command::new(&*CONTAINER);
    contained
        .arg(script().get_program())
        .env("TOKEN", "two SECRETS");
    contained
        .finish()
        .errs(&["No sandbox can be set up", "--no-sandbox"]);
    assert_eq!(dir.read("project/thesis"), "precious");

    std::fs::remove_file(dir.path("letter")).unwrap();
    contained.arg("--no-sandbox").finish().with_status(1);
    assert!(!dir.path("project/thesis").exists());
}
