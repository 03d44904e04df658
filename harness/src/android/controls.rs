//! Input, views and pictures: through the server if there is one, and else through the shell.

use base64::Engine;
use serde_json::{Value, json};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::dump;
use super::link::Link;
use crate::android_app::{Gesture, Key, STILLNESS, first_move};
use crate::screen::{Area, Pixel};
use crate::{Result, Screenshot};

/// A step of the server's swipe is a pause of 5 ms and an event, which takes up to a frame.
const STEP_MILLISECONDS: u32 = 16;
/// The actions of a `MotionEvent`.
const DOWN: u8 = 0;
const UP: u8 = 1;
const MOVE: u8 = 2;
/// The bits for `focused` and `packageName` in a selector.
const FOCUSED_IN_PACKAGE: u32 = 0x2_0000 | 0x8_0000;
const JPEG_QUALITY: u8 = 90;

/// Returns the device's complaint, if it has one.
pub fn perform(link: &mut Link, gesture: &Gesture) -> Result<Option<String>> {
    let touch = |kind: u8, (x, y): Pixel| ("injectInputEvent", json!([kind, x, y, 0]));
    let press = |key: Key| ("pressKeyCode", json!([key.code, key.meta_state()]));
    let calls = match gesture {
        _ if !link.has_server() => return in_shell(link, gesture),
        Gesture::Shell(_) => return in_shell(link, gesture),
        // Without a time, the server would hold the finger down for 100 ms.
        Gesture::Tap((x, y)) => vec![("click", json!([x, y, 0]))],
        Gesture::Swipe(from, to, time) if from == to => {
            vec![("click", json!([to.0, to.1, time]))]
        }
        Gesture::Swipe((x, y), to, time) => {
            vec![("swipe", json!([x, y, to.0, to.1, time / STEP_MILLISECONDS]))]
        }
        Gesture::Slide(from, to) => {
            let points = [(DOWN, *from), (MOVE, first_move(*from, *to)), (MOVE, *to)];
            let complaint = call_all(link, points.map(|(kind, at)| touch(kind, at)).into())?;
            link.wait(STILLNESS, |_| false)?;
            return Ok(call_all(link, vec![touch(UP, *to)])?.or(complaint));
        }
        Gesture::Down(at) => vec![touch(DOWN, *at)],
        Gesture::Up(at) => vec![touch(MOVE, *at), touch(UP, *at)],
        Gesture::Key(key) => vec![press(*key)],
        Gesture::Keys(text) => text.chars().filter_map(Key::typing).map(press).collect(),
        Gesture::Erase(_) => vec![("clearInputText", json!([]))],
        // The Python client pastes instead, which would overwrite the user's clipboard.
        Gesture::Append { text, is_empty } => {
            let field = json!({
                "mask": FOCUSED_IN_PACKAGE, "focused": true, "packageName": link.log.package(),
                "childOrSibling": [], "childOrSiblingSelector": [],
            });
            // An empty field would give its hint.
            let old = if *is_empty {
                Ok(Value::Null)
            } else {
                link.call("getText", &json!([field]))?
            };
            match old {
                Ok(old) => {
                    let whole = [old.as_str().unwrap_or_default(), text].concat();
                    vec![("setText", json!([field, whole]))]
                }
                Err(complaint) => return Ok(Some(complaint)),
            }
        }
    };
    call_all(link, calls)
}

fn call_all(link: &mut Link, calls: Vec<(&str, Value)>) -> Result<Option<String>> {
    for (method, parameters) in calls {
        if link.log.has_failure() {
            break;
        }
        if let Err(complaint) = link.call(method, &parameters)? {
            return Ok(Some(complaint));
        }
    }
    Ok(None)
}

fn in_shell(link: &mut Link, gesture: &Gesture) -> Result<Option<String>> {
    let said = link.ask(&gesture.commands().join("; "))?;
    Ok(said.lines().find(|line| !line.is_empty()).map(String::from))
}

/// The views of the active window as XML, or else what went wrong.
pub fn dump(link: &mut Link) -> Result<String> {
    if !link.has_server() {
        return link.ask(dump::COMMAND);
    }
    // With the views that are unimportant for accessibility, as in `uiautomator dump`.
    let parameters = json!([false, dump::DEEPEST - 2, true]);
    Ok(match link.call("dumpWindowHierarchy", &parameters)? {
        Ok(Value::String(text)) | Err(text) => text,
        Ok(_) => String::new(),
    })
}

/// An application may forbid pictures of its windows.
pub fn screenshot(link: &mut Link) -> Result<Option<Screenshot>> {
    if link.has_server() {
        let answer = link.call("takeScreenshot", &json!([1, JPEG_QUALITY]))?;
        return Ok(answer.ok().and_then(|text| of_jpeg(text.as_str()?)));
    }
    let output = link.fetch("screencap -p 2>/dev/null")?;
    // With several displays, a warning comes first.
    let start = output.windows(4).position(|bytes| bytes == b"\x89PNG");
    Ok(start.and_then(|start| Screenshot::of_png(&output[start..])))
}

/// The server sends it as lines of Base64.
fn of_jpeg(text: &str) -> Option<Screenshot> {
    let base64 = base64::engine::general_purpose::STANDARD;
    let file = base64.decode(text.replace('\n', "")).ok()?;
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::BGRA);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    let bytes = decoder.decode().ok()?;
    let size = decoder.info()?;
    let black = Screenshot::black(Area::new(0, 0, size.width, size.height));
    (bytes.len() == black.bytes.len()).then_some(Screenshot { bytes, ..black })
}
