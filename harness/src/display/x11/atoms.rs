//! The names that the window manager uses.

x11rb::atom_manager! {
    /// The same in every copy of the server.
    pub Atoms: AtomsCookie {
        CLIPBOARD,
        PNG: b"image/png",
        TARGETS,
        TEXT: b"text/plain;charset=utf-8",
        UTF8_STRING,
        WM_DELETE_WINDOW,
        WM_PROTOCOLS,
        WM_TAKE_FOCUS,
        _NET_ACTIVE_WINDOW,
        _NET_SUPPORTED,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_MODAL,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DND,
        _NET_WM_WINDOW_TYPE_NOTIFICATION,
        _NET_WM_WINDOW_TYPE_SPLASH,
        _NET_WM_WINDOW_TYPE_TOOLTIP,
        _PIXELFUZZ_KNOCK,
    }
}
