//! The functions that encode and decode strings.

use pixelfuzz_models::ir::{Operator, base64_decode, base64_encode, url_encode};

use crate::machine::{Flow, Machine, Result};
use crate::value::Value;

/// The texts that each decoder takes.
const WELL_FORMED: [(&str, &str); 2] = [
    ("decodeURI", "^([^%]|%[0-9a-fA-F]{2})*$"),
    (
        "atob",
        "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?$",
    ),
];
const RESERVED: &str = ";/?:@&=+$,#";

/// The characters besides letters and digits that an encoder leaves as they are.
fn kept_by(name: &str) -> &'static str {
    match name {
        "escape" => "@*_+-./",
        "encodeURI" => "-_.!~*'();/?:@&=+$,#",
        _ => "-_.!~*'()",
    }
}

/// The value of so many hexadecimal digits, which come after a prefix at the start of some units.
fn hexadecimal(units: &[u16], prefix: &str, digits: usize) -> Option<u16> {
    let (start, rest) = units.split_at_checked(prefix.len())?;
    start
        .iter()
        .copied()
        .eq(prefix.encode_utf16())
        .then_some(())?;
    let value = rest.get(..digits)?.iter().try_fold(0, |all, unit| {
        Some(16 * all + char::from_u32((*unit).into())?.to_digit(16)?)
    });
    value?.try_into().ok()
}

fn escape(units: &[u16]) -> String {
    let one = |unit: &u16| match u8::try_from(*unit).map(char::from) {
        Ok(one) if one.is_ascii_alphanumeric() || kept_by("escape").contains(one) => one.into(),
        Ok(_) => format!("%{unit:02X}"),
        Err(_) => format!("%u{unit:04X}"),
    };
    units.iter().map(one).collect()
}

fn unescape(mut units: &[u16]) -> Vec<u16> {
    let mut result = Vec::new();
    while let [first, ..] = units {
        let wide = hexadecimal(units, "%u", 4).map(|unit| (unit, 6));
        let (unit, length) = wide
            .or_else(|| Some((hexadecimal(units, "%", 2)?, 3)))
            .unwrap_or((*first, 1));
        result.push(unit);
        units = &units[length..];
    }
    result
}

/// The escapes of the characters in `kept` stay. Returns nothing for an escape that is not UTF-8.
fn decode_uri(mut units: &[u16], kept: &str) -> Option<Vec<u16>> {
    let mut result = Vec::new();
    while let [first, rest @ ..] = units {
        if *first != u16::from(b'%') {
            result.push(*first);
            units = rest;
            continue;
        }
        let byte = |index: usize| u8::try_from(hexadecimal(units.get(3 * index..)?, "%", 2)?).ok();
        let length = (byte(0)?.leading_ones() as usize).max(1);
        let decoded = String::from_utf8((0..length).map(byte).collect::<Option<_>>()?).ok()?;
        let (own, rest) = units.split_at(3 * length);
        if kept.contains(&decoded) {
            result.extend(own);
        } else {
            result.extend(decoded.encode_utf16());
        }
        units = rest;
    }
    Some(result)
}

/// As a string of JSON.
fn quote(units: &[u16]) -> String {
    let one = |decoded: std::result::Result<char, std::char::DecodeUtf16Error>| match decoded {
        Ok(one @ ('"' | '\\' | ..' ')) => {
            let quoted = serde_json::Value::from(one.to_string()).to_string();
            quoted[1..quoted.len() - 1].into()
        }
        Ok(one) => one.into(),
        Err(half) => format!("\\u{:04x}", half.unpaired_surrogate()),
    };
    format!(
        "\"{}\"",
        char::decode_utf16(units.iter().copied())
            .map(one)
            .collect::<String>()
    )
}

impl Machine<'_> {
    pub fn codec_function(&mut self, name: &str, argument: &Value) -> Result {
        let text = match self.text_of(argument)? {
            Value::Text(text) => text,
            symbolic => return self.symbolic_codec(name, &symbolic),
        };
        crate::meter::work(text.len());
        self.reserve(12 * text.len())?;
        let units = |text: String| text.encode_utf16().collect();
        let result: Option<Vec<u16>> = match name {
            "escape" => Some(units(escape(&text))),
            "unescape" => Some(unescape(&text)),
            "decodeURI" => decode_uri(&text, RESERVED),
            "decodeURIComponent" => decode_uri(&text, ""),
            "atob" => base64_decode(&text.to_string()).map(units),
            "btoa" => base64_encode(&text.to_string()).map(units),
            "quote" => Some(units(quote(&text))),
            "encodeUtf8" => Some(text.to_string().bytes().map(u16::from).collect()),
            "decodeUtf8" => {
                let bytes: Vec<_> = text.iter().map(|unit| unit.to_le_bytes()[0]).collect();
                Some(units(String::from_utf8_lossy(&bytes).into()))
            }
            _ => String::from_utf16(&text)
                .ok()
                .map(|text| units(url_encode(&text, kept_by(name)))),
        };
        match result {
            Some(units) => self
                .reserve_text(units.len())
                .map(|()| Value::Text(units.into())),
            None => Err(self.refusal_of(name)),
        }
    }

    fn refusal_of(&mut self, name: &str) -> Flow {
        if name.contains("URI") {
            self.error("URIError", "URI malformed")
        } else {
            self.error("InvalidCharacterError", "Invalid character")
        }
    }

    /// These terms are exact for valid input in ASCII. A concrete run checks each input that is found.
    fn symbolic_codec(&mut self, name: &str, text: &Value) -> Result {
        if let Some((_, pattern)) = WELL_FORMED
            .iter()
            .find(|(start, _)| name.starts_with(start))
        {
            // Another text throws, which is worth a path only if something catches that.
            match self.apply(Operator::Matches, &[text, &(*pattern).into()]) {
                Value::Symbolic(condition, _) if self.counts.guards == 0 => {
                    self.path.givens.push(condition);
                }
                condition if self.is_truthy(&condition)? => {}
                _ => return Err(self.refusal_of(name)),
            }
        }
        Ok(match name {
            "unescape" | "decodeURI" | "decodeURIComponent" => {
                self.apply(Operator::UrlDecode, &[text])
            }
            "atob" => self.apply(Operator::Base64Decode, &[text]),
            "btoa" => self.apply(Operator::Base64Encode, &[text]),
            "encodeUtf8" | "decodeUtf8" => text.clone(),
            "quote" => {
                let escaped = self.apply(
                    Operator::ReplaceMatches,
                    &[text, &r#"["\\]"#.into(), &r"\${0}".into()],
                );
                let opened = self.concat(&"\"".into(), &escaped)?;
                self.concat(&opened, &"\"".into())?
            }
            _ => self.apply(Operator::UrlEncode, &[text, &kept_by(name).into()]),
        })
    }
}
