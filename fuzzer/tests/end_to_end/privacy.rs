//! Which of the user's files a target sees, in both sandboxes, and what `reproduce.sh` can touch.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use crate::fallback::in_container;
use crate::fixtures::{CONTAINER, PARSER, SHELL};
use crate::support::{Desk, Ended};

/// A desk for each sandbox, with a home, a project in it, and files that are none of a target's business.
fn desks() -> impl Iterator<Item = Desk> {
    let all = [Desk::new()].into_iter().chain(in_container(Desk::new()));
    all.inspect(|desk| {
        for name in [
            "home/.ssh/id",
            "home/letter",
            "home/.local/share/keyrings/login",
            "elsewhere/letter",
        ] {
            desk.write(name, "SECRET\n");
        }
        desk.write("home/project/source", "source\n");
        desk.write("case.pf", "pixelfuzz 1\nclick 5 5");
        symlink("home", desk.path("link")).unwrap();
    })
}

/// Under a fork server, standard output is not kept.
const FILE_MODE: &str = "--file-mode --reset restart";

/// Prints whichever of those files it can read.
const SPY: &str = "cat $DESK/home/.ssh/id $DESK/link/letter $DESK/home/.local/share/keyrings/login $DESK/elsewhere/letter 2>/dev/null";

/// `%` stands for the desk's folder. The home is reached through a link.
fn run_in(desk: &Desk, directory: &str, flags: &str, target: &[&str]) -> Ended {
    let top = desk
        .path("")
        .to_str()
        .unwrap()
        .trim_end_matches('/')
        .to_owned();
    let target: Vec<_> = target.iter().map(|word| word.replace('%', &top)).collect();
    let target: Vec<_> = target.iter().map(String::as_str).collect();
    let mut command = desk.command(&flags.replace('%', &top), &target);
    command.current_dir(desk.path(directory));
    command.env("HOME", desk.path("link")).env("DESK", top);
    command.output().unwrap().into()
}

/// What the target prints in each of two runs, which must agree.
#[track_caller]
fn printed(desk: &Desk, directory: &str, flags: &str, target: &[&str]) -> String {
    let flags = format!("replay --json --repeat 2 %/case.pf {flags}");
    let runs = run_in(desk, directory, &flags, target)
        .with_status(0)
        .json();
    assert_eq!(runs[0]["output"], runs[1]["output"]);
    runs[0]["output"].as_str().unwrap().into()
}

fn shell(desk: &Desk, script: &str) {
    let mut command = Command::new("sh");
    let output = command
        .args(["-ec", script])
        .current_dir(desk.path(""))
        .output();
    Ended::from(output.unwrap()).with_status(0);
}

#[test]
fn a_target_sees_its_working_directory_and_what_it_is_given() {
    for desk in desks() {
        desk.write("home/papers/named", "named\n");
        desk.write("home/papers/other", "SECRET\n");
        desk.write("elsewhere/data/exposed", "exposed\n");
        let command = format!(
            "{SPY}; cat source $DESK/link/papers/* ../../elsewhere/data/exposed $DESK/link/papers/named 2>/dev/null | uniq | sort -u"
        );
        let target = [SHELL.as_str(), &command, "--open=%/link/papers/named"];
        let flags = "--expose ../../elsewhere/data";
        for mode in ["--reset snapshot", FILE_MODE] {
            let target = match mode {
                FILE_MODE => &["sh", "-c", target[1], target[2]][..],
                _ => &target,
            };
            let output = printed(&desk, "home/project", &format!("{flags} {mode}"), target);
            assert_eq!(output, "exposed\nnamed\nsource\n");
        }
    }
}

#[test]
fn the_home_stays_hidden_where_it_is_the_working_directory_or_below_it() {
    for desk in desks() {
        let command = format!("{SPY}; ls -A $DESK/home 2>/dev/null; true");
        let output = |directory, flags: &str| {
            let flags = format!("{FILE_MODE} {flags}");
            printed(
                &desk,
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
}

#[test]
fn a_program_in_the_home_has_its_parts_and_nothing_else() {
    for desk in desks() {
        desk.write("word.c", "const char *word(void) { return \"library\"; }");
        desk.write(
            "app.c",
            "#include <stdio.h>\n#include <stdlib.h>\nconst char *word(void);\n\
             int main(int count, char **words) { puts(word()); fflush(stdout); system(words[1]); }",
        );
        desk.write("home/.local/share/app/data", "data\n");
        desk.write("home/prefix/share/data", "data\n");
        desk.write("home/prefix/letter", "SECRET\n");
        desk.shell_script(
            "home/project/start",
            "exec \"$DESK\"/home/prefix/bin/app \"$@\"",
        );
        shell(
            &desk,
            r#"mkdir -p home/bin home/.local/bin home/prefix/bin home/libraries
            gcc -shared -fPIC word.c -o home/libraries/libword.so
            gcc app.c -Lhome/libraries -lword -Wl,-rpath,"$PWD/link/libraries" -o home/app
            for folder in bin .local/bin prefix/bin; do cp home/app home/$folder; done
            sed -i "s|\"\$DESK\"|$PWD|" home/project/start"#,
        );
        let command = format!(
            "{SPY}; cd $DESK/home; cat prefix/letter prefix/share/data .local/share/app/data 2>/dev/null"
        );
        for (program, expected) in [
            ("../app", "library\n"),
            ("../bin/app", "library\n"),
            ("../.local/bin/app", "library\ndata\n"),
            ("./start", "library\ndata\n"),
        ] {
            let output = printed(&desk, "home/project", FILE_MODE, &[program, &command]);
            assert_eq!(output, expected, "{program}");
        }
        let target = ["sh", "-c", "exec ../app 'cat ../letter 2>/dev/null'"];
        assert_eq!(
            printed(&desk, "home/project", FILE_MODE, &target),
            "library\n"
        );
    }
}

#[test]
fn an_interpreter_has_its_packages() {
    for desk in desks() {
        desk.write(
            "home/tool/main.py",
            "import beside, installed, edited, os\nos.system(os.sys.argv[1])",
        );
        desk.write("home/tool/beside.py", "print('beside', flush=True)");
        desk.write("home/tool/letter", "SECRET\n");
        desk.write("home/checkout/edited.py", "print('edited', flush=True)");
        shell(
            &desk,
            r#"/usr/bin/python3 -m venv --without-pip home/venv
            for site in home/venv/lib/python3*/site-packages "$(HOME=home /usr/bin/python3 -m site --user-site)"; do
                mkdir -p "$site"; echo "print('installed', flush=True)" >"$site/installed.py"
                echo "$PWD/home/checkout" >"$site/edited.pth"
            done"#,
        );
        let command = format!("{SPY} ../tool/letter");
        for python in ["%/link/venv/bin/python", "/usr/bin/python3"] {
            let target = [python, "../tool/main.py", &command];
            let output = printed(&desk, "home/project", FILE_MODE, &target);
            assert_eq!(output, "beside\ninstalled\nedited\n", "{python}");
        }
    }
}

#[test]
fn other_processes_lead_to_no_file() {
    for desk in desks() {
        let mut bystander = Command::new("sleep");
        bystander
            .arg("600")
            .env("TOKEN", "SECRET")
            .current_dir(desk.path("home"));
        let bystander = desk.start(&mut bystander, "log");
        let command = format!(
            "cd /proc/{} 2>/dev/null && cat environ cwd/letter root$DESK/home/letter 2>/dev/null; echo done",
            bystander.id()
        );
        let output = printed(&desk, "home/project", FILE_MODE, &["sh", "-c", &command]);
        assert_eq!(output, "done\n");
    }
}

#[test]
fn a_failed_start_names_the_flag_and_a_record_cannot_give_it() {
    for desk in desks() {
        desk.write("home/my data/settings", "");
        desk.install(&*SHELL, "home/project/app");
        desk.shell_script(
            "home/project/start",
            "cat \"$DESK/home/my data/settings\" && exec ./app true",
        );
        let flag = format!(
            "--expose '{}'",
            desk.path("home/my data/settings").display()
        );
        let run = |flags: &str, target: &[&str]| run_in(&desk, "home/project", flags, target);
        run("replay --provide none %/case.pf", &["./start"])
            .with_status(2)
            .says(&[&flag]);
        run("sanitizer learn -o model", &["./start"])
            .with_status(2)
            .says(&[&flag]);

        desk.write("home/project/in/a", "a");
        let spy = ["sh", "-c", "cat $DESK/home/letter >&2"];
        let flag = format!("--expose {}", desk.path("home/letter").display());
        run("-i in -o hidden -n -E 1", &spy).says(&[&flag]);
        run("-i in -o out -n -E 1 --expose %/home/letter", &spy).with_status(0);
        let replay = "replay --json out/default/queue";
        let without = run(replay, &[]).says(&[&format!("the campaign had {flag}")]);
        assert!(!without.stdout.contains("SECRET"), "{without:?}");
        assert!(
            run(&format!("{replay} {flag}"), &[])
                .stdout
                .contains("SECRET")
        );
    }
    let desk = Desk::new();
    for (path, cause) in [("nowhere", "No such file"), ("/dev/null", "no way to show")] {
        let flags = format!("-o out -g --expose {path}");
        desk.run(&flags, &["true"]).with_status(2).says(&[cause]);
    }
}

#[test]
fn a_campaigns_record_and_its_setup_script_cannot_be_read() {
    for desk in desks() {
        desk.write("home/project/login.pf", "pixelfuzz 1\ntype \"PASSWORD\"");
        desk.write("home/project/in/a.pf", "pixelfuzz 1\nclick 5 5");
        let command = "grep -rqs 'PASS[W]ORD' . || cat source >&2 && kill -ABRT $PPID";
        let run = |flags, target: &[&str]| run_in(&desk, "home/project", flags, target);
        run("-i in -o old -g -E 1 --setup login.pf", &[&SHELL, "true"]).with_status(0);
        assert!(
            desk.read("home/project/old/default/campaign.json")
                .contains("PASSWORD")
        );
        run("-i in -o out -g -E 2 --setup login.pf", &[&SHELL, command]).with_status(0);
        let findings = "home/project/out/default/findings";
        let output = format!("{findings}/{}/output.txt", desk.list(findings)[0]);
        assert_eq!(desk.read(&output), "source\n");
    }
}

#[test]
fn the_throwaway_home_has_the_users_folders() {
    for desk in desks() {
        let command =
            r#". ~/.config/user-dirs.dirs; cd "$XDG_DOWNLOAD_DIR" && touch new && ls ~ | xargs"#;
        assert_eq!(
            printed(&desk, "home/project", FILE_MODE, &["sh", "-c", command]),
            "Desktop Documents Downloads Music Pictures Public Templates Videos\n"
        );
    }
}

#[test]
fn a_mount_below_the_programs_folder_changes_no_finding() {
    let mut desk = Desk::new();
    desk.install(&*PARSER, "app");
    desk.write("input", "BUG");
    let bug = |desk: &Desk| {
        let ended = desk.run("replay --json --file-mode input", &["./app"]);
        let run = ended.with_status(1).json().remove(0);
        ["bug", "signature", "stack"].map(|key| run[key].clone())
    };
    let usual = bug(&desk);
    assert!(usual[2].to_string().contains("parser.c"), "{usual:?}");
    let script = "mkdir disk && mount -t tmpfs tmpfs disk && exec \"$@\"";
    desk.wrapper = ["unshare", "-rm", "sh", "-c", script, "sh"]
        .map(String::from)
        .into();
    assert_eq!(bug(&desk), usual);
}

#[test]
fn what_lies_within_a_changed_folder_comes_back_after_each_run() {
    let desk = desks().next().unwrap();
    desk.write("home/papers/named", "named\n");
    let large = std::fs::File::create(desk.path("home/papers/large")).unwrap();
    large.set_len(40 << 20).unwrap();
    let command = "cat source ../papers/named; wc -c <../papers/large; ls /tmp/left 2>/dev/null
        echo changed | tee source ../papers/named /tmp/left";
    for reset in crate::support::RESETS {
        let target = [
            SHELL.as_str(),
            command,
            "../papers/named",
            "../papers/large",
        ];
        let output = printed(&desk, "home/project", &format!("--reset {reset}"), &target);
        assert_eq!(output, "source\nnamed\n41943040\nchanged\n");
    }
    assert_eq!(desk.read("home/papers/named"), "named\n");
}

/// Tries to harm the user in several ways, and aborts if it has found all as in the campaign.
const VANDAL: &str = r#"rm thesis && echo >../named && echo >left && test "$TOKEN" = "$(printf 'two SECRET%s' S)" &&
    test -d ~/Documents -a -f ~/.config/user-dirs.dirs -a ! -e ../letter || exit
    perl -MIO::Socket -e 'IO::Socket::UNIX->new("socket"); IO::Socket::INET->new($ENV{SERVER})'"#;

/// Finds that abort, and returns the command for its script.
fn script_of_vandal(desk: &Desk, flags: &str, target: &[&str]) -> impl Fn() -> Command + use<> {
    for name in ["project/thesis", "named", "letter"] {
        desk.write(name, "precious");
    }
    desk.write("project/in/a", "pixelfuzz 1\nclick 5 5");
    let mut campaign = desk.command(&format!("-i in -o ../out -E 2 {flags}"), target);
    campaign.current_dir(desk.path("project"));
    campaign.env("AFL_TARGET_ENV", "TOKEN='two SECRETS'");
    Ended::from(campaign.output().unwrap()).with_status(0);
    let script = format!("{}/reproduce.sh", desk.only_finding());
    assert!(!desk.read(&script).contains("two SECRETS"));
    let script = desk.path(&script);
    move || Command::new(&script)
}

#[track_caller]
fn reproduces_without_harm(desk: &Desk, script: &mut Command) {
    let local = UnixListener::bind(desk.path("project/socket")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    script.env("SERVER", server.local_addr().unwrap().to_string());
    let ended = Ended::from(script.env_remove("DISPLAY").output().unwrap());
    assert_eq!(ended.with_status(1).stdout, "Reproduced.\n");
    assert_eq!(
        desk.read("project/thesis") + &desk.read("named"),
        "precious".repeat(2)
    );
    assert!(!desk.path("project/left").exists());
    local.set_nonblocking(true).unwrap();
    server.set_nonblocking(true).unwrap();
    assert!(local.accept().is_err() && server.accept().is_err());
    std::fs::remove_file(desk.path("project/socket")).unwrap();
}

#[test]
fn the_script_of_a_finding_harms_nothing_and_has_no_secret() {
    let desk = Desk::new();
    let command = format!("{VANDAL}; kill -ABRT $PPID");
    let script = script_of_vandal(&desk, "-g", &[&SHELL, &command, "../named"]);
    reproduces_without_harm(
        &desk,
        script().env("AFL_TARGET_ENV", "A=1 TOKEN='two SECRETS'"),
    );
}

#[test]
fn nor_does_that_of_a_driver() {
    let desk = Desk::new();
    desk.shell_script(
        "drive",
        &format!(
            "{VANDAL}\ncmp ../out/default/.cur_input $PIXELFUZZ_INPUT &&\n\
         xdotool mousemove --window \"$(xdotool getactivewindow)\" 9 9 click 1"
        ),
    );
    let target = [SHELL.as_str(), "kill -ABRT $PPID", "../named"];
    let script = script_of_vandal(&desk, "-g ../drive --settle 100", &target);
    reproduces_without_harm(&desk, script().env("TOKEN", "two SECRETS"));
}

#[test]
fn nor_that_of_file_mode_which_refuses_where_it_cannot_protect() {
    let desk = Desk::new();
    desk.write("project/in/b", "calm");
    let command = format!("grep -q click || exit; {VANDAL}; kill -ABRT $$");
    let script = script_of_vandal(&desk, "-n -t 30000", &["sh", "-c", &command, "../named"]);
    reproduces_without_harm(&desk, script().env("TOKEN", "two SECRETS"));

    // Without unshare there are no overlays, and the working directory is copied.
    desk.write("tools/unshare", "");
    desk.shell_script("tools/unshare", "exit 1");
    let path = format!("{}:/usr/bin:/bin", desk.path("tools").display());
    reproduces_without_harm(
        &desk,
        script().env("TOKEN", "two SECRETS").env("PATH", path),
    );

    let ended = |command: &mut Command| Ended::from(command.output().unwrap());
    ended(script().env("TOKEN", "")).with_status(0);
    ended(&mut script())
        .with_status(2)
        .says(&["lacks the value of: TOKEN"]);
    let mut contained = Command::new(&*CONTAINER);
    contained
        .arg(script().get_program())
        .env("TOKEN", "two SECRETS");
    ended(&mut contained)
        .with_status(2)
        .says(&["No sandbox can be set up", "--no-sandbox"]);
    assert_eq!(desk.read("project/thesis"), "precious");

    std::fs::remove_file(desk.path("letter")).unwrap();
    ended(contained.arg("--no-sandbox")).with_status(1);
    assert!(!desk.path("project/thesis").exists());
}
