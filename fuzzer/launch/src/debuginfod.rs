//! Downloading debug information from the servers in `DEBUGINFOD_URLS`. Without that variable,
//! nothing is contacted.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pixelfuzz_console as console;
use pixelfuzz_harness::Symbols;
use pixelfuzz_store::lock;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

const TO_CONNECT: Duration = Duration::from_secs(5);
/// A server may have to unpack a package first.
const TO_ANSWER: Duration = Duration::from_secs(30);
const TO_DOWNLOAD: Duration = Duration::from_mins(5);
const MOST_BYTES: u64 = 4 << 30;

/// The build IDs that no server has, and the servers that have failed. Neither is tried again. The lock
/// also keeps two workers from downloading one file.
static GIVEN_UP: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

fn servers() -> Vec<String> {
    let list = std::env::var("DEBUGINFOD_URLS").unwrap_or_default();
    // The list may also have directives, such as `ima:enforcing`.
    let urls = list
        .split_whitespace()
        .filter(|word| !word.starts_with("ima:"));
    let complete = |url: &str| {
        format!(
            "{}{}",
            if url.contains("://") { "" } else { "http://" },
            url.trim_end_matches('/')
        )
    };
    urls.map(complete).collect()
}

/// Has stacks and coverage use the servers that the user has named, if any.
pub fn enable_if_asked() {
    if !servers().is_empty() {
        Symbols::fetch_with(fetch);
    }
}

/// The cache is the one that gdb and the other clients of elfutils use.
fn cache() -> Option<PathBuf> {
    let base = || variable("XDG_CACHE_HOME").or(Some(std::env::home_dir()?.join(".cache")));
    variable("DEBUGINFOD_CACHE_PATH").or_else(|| Some(base()?.join("debuginfod_client")))
}

fn fetch(id: &str, module: &Path) -> Option<PathBuf> {
    let (given_up, path) = (&mut *lock(&GIVEN_UP), cache()?.join(id).join("debuginfo"));
    // elfutils marks a miss with an empty file.
    if path.metadata().is_ok_and(|file| file.len() > 0) {
        return Some(path);
    }
    let name = module.file_name().unwrap_or_default().display();
    for server in servers() {
        if given_up.contains(&server) || given_up.contains(id) {
            continue;
        }
        // A URL may have a password in it.
        let host = server.rsplit('@').next().unwrap_or_default();
        let _progress = console::ProgressBar::spinner("downloading symbols");
        match download(&format!("{server}/buildid/{id}/debuginfo"), &path) {
            Ok(()) => {
                console::notice(format_args!("symbols: downloaded for {name} from {host}"));
                return Some(path);
            }
            Err(ureq::Error::StatusCode(404)) => {}
            Err(error) => {
                console::warning(format_args!("no symbols are taken from {host}: {error}"));
                given_up.insert(server);
            }
        }
    }
    given_up.insert(id.into());
    None
}

fn download(url: &str, path: &Path) -> Result<(), ureq::Error> {
    #[expect(
        deprecated,
        reason = "the other provider takes minutes to build, and symbols need no post-quantum keys"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(TO_CONNECT))
        .timeout_recv_response(Some(TO_ANSWER))
        .timeout_global(Some(TO_DOWNLOAD));
    let body = Agent::from(config.build()).get(url).call()?.into_body();
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(
        &mut body.into_with_config().limit(MOST_BYTES).reader(),
        &mut draft,
    )?;
    // A proxy's page must not poison the cache.
    let mut start = [0; 4];
    if draft.as_file().read_exact_at(&mut start, 0).is_err() || start != *b"\x7fELF" {
        return Err(io::Error::other("its answer is no ELF file").into());
    }
    Ok(draft.persist(path).map(drop).map_err(io::Error::from)?)
}
