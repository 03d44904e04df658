//! A callback that sees each of Qt's events before its receiver does. It runs what has been posted,
//! and drops the events for painting while that is put off.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::direct::frame::PAINT;

use super::tree;
use super::values::{is_qt_6, is_widget};
use crate::toolkits::adapter::{is_held, owe};
use crate::toolkits::library::{Object, symbol, toolkit_functions};

/// It gets the receiver and the event, and returns whether to drop that.
type Callback = unsafe extern "C" fn(*const [Object; 2]) -> bool;

toolkit_functions! {
    fn register_callback(kind: c_int, callback: Callback) -> bool as "_ZN9QInternal16registerCallbackENS_8CallbackEPFbPPvE";
    fn allocate(bytes: usize) -> Object as "_Znwm";
    fn new_event(event: Object, kind: c_int) as "_ZN6QEventC1ENS_4TypeE";
    fn post_event(receiver: Object, event: Object, priority: c_int) as "_ZN16QCoreApplication9postEventEP7QObjectP6QEventi";
    fn update(widget: Object) as "_ZN7QWidget6updateEv";
}

const PAINT_EVENT: u16 = 12;
const UPDATE_REQUEST: u16 = 77;
/// Applications number their own kinds up from 1000, and `registerEventType` down from 65535.
const OUR_EVENT: u16 = 33_331;

/// The function to call, which is 0 until the callback has been registered.
static POSTED: AtomicUsize = AtomicUsize::new(0);

/// The size of a `QEvent`, and the offset of its kind.
fn event_layout() -> (usize, usize) {
    if is_qt_6() { (16, 8) } else { (24, 16) }
}

unsafe fn send_later(receiver: Object, kind: u16, priority: c_int) {
    // SAFETY: the receiver is live, and Qt deletes the event that is constructed here.
    unsafe {
        let event = allocate(event_layout().0);
        new_event(event, kind.into());
        post_event(receiver, event, priority);
    }
}

/// Declines while there is no application object.
pub unsafe fn post(function: fn()) -> bool {
    static APPLICATION: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(null_mut());
    let variable = symbol("_ZN16QCoreApplication4selfE\0", &APPLICATION).cast::<Object>();
    // SAFETY: the variable holds null or the live application.
    unsafe {
        let Some(application) = variable.as_ref().filter(|one| !one.is_null()) else {
            return false;
        };
        if POSTED.swap(function as usize, Relaxed) == 0 {
            register_callback(0, on_event);
        }
        send_later(*application, OUR_EVENT, 1);
    }
    true
}

unsafe extern "C" fn on_event(arguments: *const [Object; 2]) -> bool {
    // SAFETY: Qt passes a live receiver and event. Ours is sent only once `POSTED` is a function.
    unsafe {
        let [receiver, event] = *arguments;
        match *event.byte_add(event_layout().1).cast::<u16>() {
            OUR_EVENT => core::mem::transmute::<usize, fn()>(POSTED.load(Relaxed))(),
            PAINT_EVENT | UPDATE_REQUEST if is_held(PAINT) && is_widget(receiver) => owe(PAINT),
            _ => return false,
        }
    }
    true
}

/// Qt does not ask twice for a frame, so each window gets the request that may have been dropped.
pub unsafe fn update_frames(due: u8) {
    if due & PAINT != 0 {
        // SAFETY: the windows are live.
        unsafe {
            tree::for_each_window(|window| {
                update(window);
                send_later(window, UPDATE_REQUEST, 0);
            });
        }
    }
}
