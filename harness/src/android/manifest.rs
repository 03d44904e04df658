//! What an application has declared in its manifest, as `dumpsys package` tells it.

use std::collections::BTreeSet;

use crate::case::Action;

/// A filter has a link for each combination of its schemes, hosts and paths, which may be thousands.
const MOST_LINKS: usize = 200;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// An example for each pattern of deep link.
    pub links: BTreeSet<String>,
    /// The runtime permissions, each with whether it is granted now.
    pub permissions: Vec<(String, bool)>,
}

/// The command that prints it.
pub fn command(package: &str) -> String {
    format!("dumpsys package {package}")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines that are indented below the first one that begins with a heading.
fn section<'a, 'b>(lines: &'b [&'a str], heading: &str) -> &'b [&'a str] {
    let Some(start) = (lines.iter()).position(|line| line.trim_start().starts_with(heading)) else {
        return &[];
    };
    let rest = &lines[start + 1..];
    let end = rest
        .iter()
        .position(|line| indent(line) <= indent(lines[start]));
    &rest[..end.unwrap_or(rest.len())]
}

/// A text that fits a pattern, as in `PatternMatcher{PREFIX: /note/}`.
fn example_of(matcher: &str) -> Option<String> {
    let inner = matcher.strip_prefix("PatternMatcher{")?.strip_suffix('}')?;
    Some(match inner.split_once(": ")? {
        ("PREFIX", path) if path.ends_with(['/', '=']) => format!("{path}1"),
        ("LITERAL" | "PREFIX", path) => path.into(),
        ("SUFFIX", path) => format!("/1{path}"),
        (_, glob) => {
            let parts = glob
                .split(r"\.")
                .map(|part| part.replace(".*", "1").replace('.', "1"));
            parts.collect::<Vec<_>>().join(".").replace(['*', '\\'], "")
        }
    })
}

/// The links that one intent filter takes from a browser.
fn links_of(filter: &[&str]) -> Vec<String> {
    let values = |key: &str| -> Vec<_> {
        let all = filter
            .iter()
            .filter_map(|line| line.trim().strip_prefix(key));
        all.filter_map(|rest| rest.strip_prefix(": \"")?.rsplit_once('"'))
            .collect()
    };
    let has = |key, wanted| values(key).iter().any(|(value, _)| *value == wanted);
    if !has("Action", "android.intent.action.VIEW")
        || !has("Category", "android.intent.category.BROWSABLE")
    {
        return Vec::new();
    }
    // As in `".example.org": 8080 WILD`.
    let host = |(name, rest): (&str, &str)| {
        let start = if rest.ends_with("WILD") { "a" } else { "" };
        let port = rest.split(' ').find_map(|word| word.parse::<u16>().ok());
        port.map_or(format!("{start}{name}"), |port| {
            format!("{start}{name}:{port}")
        })
    };
    let path = |(matcher, _)| Some(format!("/{}", example_of(matcher)?.trim_start_matches('/')));
    let mut hosts: Vec<_> = values("Authority").into_iter().map(host).collect();
    let mut paths: Vec<_> = values("Path").into_iter().filter_map(path).collect();
    hosts.resize(hosts.len().max(1), "a".into());
    paths.resize(paths.len().max(1), String::new());
    let mut links = Vec::new();
    for (scheme, _) in values("Scheme") {
        let places = hosts
            .iter()
            .flat_map(|host| paths.iter().map(move |path| (host, path)));
        let all = places.map(|(host, path)| format!("{scheme}://{host}{path}"));
        // These name the user's files.
        if !["file", "content"].contains(&scheme) {
            links.extend(all.take(MOST_LINKS));
        }
    }
    links
}

impl Manifest {
    pub fn parse(text: &str) -> Self {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let filters = section(section(&lines, "Activity Resolver Table:"), "Schemes:");
        let filters = filters.chunk_by(|_, next| !next.contains(" filter "));
        // `pm` grants and revokes for the first user.
        let of_user = section(section(&lines, "Packages:"), "User 0:");
        let permission = |line: &&str| {
            let (name, state) = line.trim().split_once(": granted=")?;
            Some((name.into(), state.starts_with("true")))
        };
        let permissions = section(of_user, "runtime permissions:").iter();
        Self {
            links: filters.flat_map(links_of).take(MOST_LINKS).collect(),
            permissions: permissions.filter_map(permission).collect(),
        }
    }

    pub fn is_granted(&self, permission: &str) -> bool {
        self.permissions.contains(&(permission.into(), true))
    }

    /// The actions for its links, and for the permissions that it has or `may_get`.
    pub fn events(&self, may_get: bool) -> Vec<Action> {
        let permissions = self.permissions.iter().filter(|(_, has)| *has || may_get);
        let links = self.links.iter().cloned().map(Action::OpenLink);
        let all = permissions
            .map(|(name, _)| Action::Revoke(name.clone()))
            .chain(links);
        // A script must be able to hold each.
        all.filter(|event| event.to_string().parse::<Action>().is_ok())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DUMP: &str = r#"Activity Resolver Table:
  Schemes:
      https:
        1a org.app/.Links filter 2b
          Action: "android.intent.action.VIEW"
          Category: "android.intent.category.BROWSABLE"
          Scheme: "https"
          Scheme: "content"
          Authority: ".example.org": 8080 WILD
          Path: "PatternMatcher{PREFIX: /note/}"
          Path: "PatternMatcher{GLOB: /u/..*\.txt}"
      notes:
        1a org.app/.Links filter 3c
          Action: "android.intent.action.VIEW"
          Category: "android.intent.category.BROWSABLE"
          Scheme: "notes"
        1a org.app/.Inner filter 4d
          Action: "android.intent.action.VIEW"
          Scheme: "inner"

Packages:
  Package [org.app] (5e):
    install permissions:
      android.permission.INTERNET: granted=true
    User 0: ceDataInode=1 installed=true
      runtime permissions:
        android.permission.CAMERA: granted=true, flags=[ USER_SET ]
        android.permission.RECORD_AUDIO: granted=false, flags=[ USER_SET ]
        a.b; reboot: granted=true
    User 10: ceDataInode=2 installed=true
      runtime permissions:
        android.permission.READ_SMS: granted=true
"#;

    #[test]
    fn links_and_granted_permissions_become_events() {
        let events = Manifest::parse(DUMP).events(false);
        assert_eq!(
            events.iter().map(Action::to_string).collect::<Vec<_>>(),
            [
                r#"revoke "android.permission.CAMERA""#,
                r#"open-link "https://a.example.org:8080/note/1""#,
                r#"open-link "https://a.example.org:8080/u/11.txt""#,
                r#"open-link "notes://a""#,
            ]
        );
        assert_eq!(Manifest::parse(DUMP).events(true).len(), 5);
    }
}
