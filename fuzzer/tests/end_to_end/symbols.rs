//! Where the names in stacks come from when a program has none.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::findings::campaign;
use crate::support::TestDir;
use crate::tally::{self, PRINT};

/// A debuginfod server on this machine that has one file. Returns its URL, and the paths that it is asked for.
fn serve(path: String, file: Vec<u8>) -> (String, Receiver<String>) {
    let (listener, (sender, asked)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let wanted = request[0].split(' ').nth(1).unwrap().to_owned();
            let (status, body) = if wanted == path {
                (200, &file[..])
            } else {
                (404, &[][..])
            };
            sender.send(wanted).unwrap();
            let head = format!(
                "HTTP/1.1 {status} \r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    (url, asked)
}

#[test]
fn symbols_are_downloaded_once_and_only_on_request() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    let file = std::fs::read(dir.path("tally")).unwrap();
    dir.shell("strip tally");
    campaign(&dir, &[PRINT], "", &["./tally"]).prints(&["build tally with -g"]);
    let id = dir.read_json("out/default/campaign.json")["build_id"].clone();
    let path = format!("/buildid/{}/debuginfo", id.as_str().unwrap());
    let (url, asked) = serve(path.clone(), file);
    let (page, _also_asked) = serve(path.clone(), "<html>".into());
    let cache = dir.path("cache");
    let replay = |urls: &str| {
        let variables = [
            ("DEBUGINFOD_URLS", urls),
            ("DEBUGINFOD_CACHE_PATH", cache.to_str().unwrap()),
            ("NO_PROXY", "*"),
        ];
        dir.run_with(&variables, "replay out", &[]).with_status(1)
    };
    replay("").says(&["#0 tally+0x"]);
    assert!(!cache.exists());
    replay(&format!("{page} {url}")).says(&[
        "no ELF file",
        "downloaded for tally",
        "#0 print (tally.c:13)",
    ]);
    replay(&url).says(&["#0 print (tally.c:13)"]);
    assert_eq!(asked.try_iter().filter(|one| *one == path).count(), 1);
}

#[test]
fn the_summary_names_the_package_that_has_the_symbols() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    tally::change(&dir, "s/tally = .nothing/gtk_widget_show((GtkWidget *)8)/");
    campaign(&dir, &[PRINT], "", &["./tally"]);
    let path = format!("{}/finding.json", dir.only_finding());
    let mut finding = dir.read_json(&path);
    // The application's own frame has its line, so nothing is missing until GTK's is the one to blame.
    finding["blamed"] = 0.into();
    dir.write(&path, finding.to_string());
    dir.ok("report out", &[])
        .prints(&["install libgtk-3-0", "-dbgsym or set DEBUGINFOD_URLS"]);
}
