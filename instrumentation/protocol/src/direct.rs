//! Direct input, for which the runtime calls the toolkit in the application's main loop.

use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use crate::Text;

/// What the runtime is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Click the button.
    Click = 1,
    /// Give the field the keyboard, select all its text, and press the [`Key`]s of the argument.
    Replace,
    /// Pick an entry of the menu or the drop-down list. The argument is the path of labels below it,
    /// each ended by a zero.
    Pick,
    /// Press the [`Key`]s of the argument. The object is the active X window.
    Keys,
}

impl Verb {
    /// Each verb, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Click, Self::Replace, Self::Pick, Self::Keys];
}

/// Stands in for the [`Verb`] once the runtime has begun. It goes back to 0 if the runtime declines.
pub const PERFORMED: u8 = u8::MAX;

/// What the supervisor has asked for.
#[repr(C)]
pub struct Operation {
    /// The number of a [`Verb`], [`PERFORMED`], or 0.
    pub verb: AtomicU8,
    /// How many operations the supervisor has finished waiting for.
    pub ended: AtomicU32,
    /// The handle of a widget, from a record that was read since the application last ran.
    pub object: AtomicUsize,
    /// Its meaning depends on the verb. For a question about entries it holds handles.
    pub argument: Text<{ 1 << 17 }>,
}

/// One press of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// As in X.
    pub keysym: u32,
    /// The modifiers that are held, as X's mask.
    pub modifiers: u32,
    /// The character that it stands for, or 0.
    pub character: u32,
}

impl Key {
    /// The bits of [`Self::modifiers`].
    pub const SHIFT: u32 = 1;
    /// See [`Self::SHIFT`].
    pub const CONTROL: u32 = 4;

    /// Its bytes in an argument.
    pub fn encode(self) -> [[u8; 4]; 3] {
        [self.keysym, self.modifiers, self.character].map(u32::to_ne_bytes)
    }

    /// The keys of an argument.
    pub fn all_in(argument: &[u8]) -> impl Iterator<Item = Self> {
        let words = argument.as_chunks().0;
        words.as_chunks().0.iter().map(|words: &[_; 3]| {
            let [keysym, modifiers, character] = words.map(u32::from_ne_bytes);
            Self {
                keysym,
                modifiers,
                character,
            }
        })
    }
}

/// The work of a frame that a toolkit can put off, as bits.
pub mod frame {
    /// Drawing.
    pub const PAINT: u8 = 1;
    /// Working out the styles and the sizes of widgets.
    pub const LAYOUT: u8 = 2;
}
