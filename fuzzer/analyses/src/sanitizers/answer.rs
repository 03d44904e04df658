//! What a subject replies to one text.

const YES: [&str; 8] = [
    "true", "1", "yes", "ok", "valid", "accept", "accepted", "match",
];
const NO: [&str; 8] = [
    "false", "0", "no", "nil", "invalid", "reject", "rejected", "none",
];

/// A reply before it is interpreted as a sanitizer's or a validator's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Text(String),
    Flag(bool),
    /// JSON's null, or a failing exit status.
    Nothing,
}

impl Answer {
    /// Reads the answer as a yes or a no, if it is one.
    pub fn as_flag(&self) -> Option<bool> {
        let is_among =
            |words: [&str; 8], text: &str| words.contains(&&*text.trim().to_ascii_lowercase());
        match self {
            Self::Flag(flag) => Some(*flag),
            Self::Text(text) if is_among(YES, text) => Some(true),
            Self::Text(text) if is_among(NO, text) => Some(false),
            _ => None,
        }
    }
}
