//! Requests to one thread, which travel as the value of a queued signal.

/// The real-time signal that the runtime keeps for itself. Programs number theirs from the bottom.
pub const CONTROL_SIGNAL: i32 = 63;

/// What the receiving thread is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The virtual clock has reached one of its timers.
    Wake,
    /// Put a breakpoint on every block in the table.
    Arm,
    /// Stop for good, leaving what is needed to revive it in a copy of the process.
    Park,
    /// Leave a `Sample`.
    Sample,
    /// Put a breakpoint on every trap of the watch.
    Watch,
    /// Track allocations from now on, answer with the tracked blocks that are left, and leave a `Sample`.
    Heap,
    /// To a main thread: wait until this many other threads are parked, then serve copies.
    Freeze(u16),
}

impl Request {
    /// The signal value that stands for this request.
    pub fn encode(self) -> usize {
        match self {
            Self::Wake => 1,
            Self::Arm => 2,
            Self::Park => 3,
            Self::Sample => 4,
            Self::Watch => 5,
            Self::Heap => 6,
            Self::Freeze(others) => 7 + usize::from(others),
        }
    }

    /// The reverse of [`Self::encode`].
    pub fn decode(value: usize) -> Option<Self> {
        match value {
            0 => None,
            1 => Some(Self::Wake),
            2 => Some(Self::Arm),
            3 => Some(Self::Park),
            4 => Some(Self::Sample),
            5 => Some(Self::Watch),
            6 => Some(Self::Heap),
            _ => u16::try_from(value - 7).ok().map(Self::Freeze),
        }
    }
}
