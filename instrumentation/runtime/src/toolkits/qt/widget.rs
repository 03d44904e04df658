//! The getters of `QWidget` that several modules need.

use super::values::{Array, Rectangle};
use crate::toolkits::library::{Object, toolkit_functions};

toolkit_functions! {
    fn geometry(widget: Object) -> Rectangle as "_ZNK7QWidget13frameGeometryEv";
    fn is_enabled_to(widget: Object, ancestor: Object) -> bool as "_ZNK7QWidget11isEnabledToEPKS_";
    fn window_title(result: *mut Array, window: Object) as "_ZNK7QWidget11windowTitleEv";
}
