//! JSON-RPC over one HTTP connection that stays open. The caller does the waiting.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Write};

use serde_json::{Value, json};

/// A screenshot is the largest.
const LONGEST_ANSWER: usize = 64 << 20;
/// With any of these in an error, the server has lost its hold on Android and will not get it back.
const FATAL: [&str; 3] = [
    "UiAutomation not connected",
    "android.os.DeadObjectException",
    "android.os.DeadSystem",
];

/// The result of a call, or the message of its exception.
pub type Answer = Result<Value, String>;

pub struct Connection {
    pub socket: File,
    unread: Vec<u8>,
}

impl Connection {
    /// The launcher drops a connection that does not begin with its key.
    pub fn new(mut socket: File, key: &str) -> io::Result<Self> {
        socket.write_all(key.as_bytes())?;
        let unread = Vec::new();
        Ok(Self { socket, unread })
    }

    pub fn send(&mut self, method: &str, parameters: &Value) -> io::Result<()> {
        self.socket
            .write_all(request(method, parameters).as_bytes())
    }

    /// Waits for more of the answer, and returns it once it is whole. After an error the server is of no use.
    pub fn fetch(&mut self) -> io::Result<Option<Answer>> {
        let mut buffer = [0; 1 << 14];
        let count = match self.socket.read(&mut buffer) {
            Ok(0) => return Err(io::Error::other("it has closed the connection")),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            count => count?,
        };
        self.unread.extend(&buffer[..count]);
        let answer = parse(&self.unread)?;
        if answer.is_some() {
            self.unread.clear();
        }
        Ok(answer)
    }

    /// Makes a call, and does nothing else until it is answered.
    pub fn call(&mut self, method: &str, parameters: &Value) -> io::Result<Answer> {
        self.send(method, parameters)?;
        loop {
            if let Some(answer) = self.fetch()? {
                return Ok(answer);
            }
        }
    }
}

fn request(method: &str, parameters: &Value) -> String {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters});
    // The server takes a body for ASCII.
    let mut body = String::new();
    for unit in call.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x80) => body.push(byte.into()),
            _ => _ = write!(body, "\\u{unit:04x}"),
        }
    }
    format!(
        "POST /jsonrpc/0 HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn parse(bytes: &[u8]) -> io::Result<Option<Answer>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = head.parse(bytes).map_err(io::Error::other)? else {
        let is_endless = bytes.len() > LONGEST_ANSWER;
        return if is_endless {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(None)
        };
    };
    let mut headers = head.headers.iter();
    let length = headers.find(|one| one.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|one| str::from_utf8(one.value).ok()?.parse().ok());
    let length = length.filter(|length| *length <= LONGEST_ANSWER && head.code == Some(200));
    let length = length.ok_or_else(|| io::Error::other("its answer is not JSON-RPC"))?;
    let Some(body) = bytes[start..].get(..length) else {
        return Ok(None);
    };
    let mut answer: Value = serde_json::from_str(&String::from_utf8_lossy(body))?;
    if let Some(error) = answer.get("error") {
        let whole = error.to_string();
        return match FATAL.iter().find(|cause| whole.contains(**cause)) {
            Some(cause) => Err(io::Error::other(*cause)),
            None => Ok(Some(Err(error["message"]
                .as_str()
                .unwrap_or(&whole)
                .into()))),
        };
    }
    let result = answer.get_mut("result").map(Value::take);
    Ok(Some(Ok(result.unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(body: &str) -> io::Result<Option<Answer>> {
        let head = format!("HTTP/1.1 200 OK \r\ncontent-length: {}\r\n\r\n", body.len());
        let whole = (head + body).into_bytes();
        assert!((0..whole.len()).all(|end| matches!(parse(&whole[..end]), Ok(None))));
        parse(&whole)
    }

    #[test]
    fn a_request_is_ascii() {
        assert!(request("setText", &json!(["é😀"])).contains(r#"["\u00e9\ud83d\ude00"]"#));
    }

    #[test]
    fn an_exception_is_an_answer_unless_the_server_is_lost() {
        assert_eq!(answer(r#"{"result":"é"}"#).unwrap(), Some(Ok(json!("é"))));
        assert_eq!(answer("[]").unwrap(), Some(Ok(Value::Null)));
        let stale = answer(r#"{"error":{"message":"stale"}}"#);
        assert_eq!(stale.unwrap(), Some(Err("stale".into())));
        assert!(answer(r#"{"error":{"data":"UiAutomation not connected!"}}"#).is_err());
        assert!(answer("<html>").is_err());
        assert!(parse(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n").is_err());
    }
}
