//! What feedbacks and the objective see of a run.

use std::borrow::Cow;
use std::rc::Rc;

use libafl::observers::{CanTrack, ExplicitTracking, MapObserver, Observer, StdMapObserver};
use libafl_bolts::Named;
use libafl_bolts::tuples::{tuple_list, tuple_list_type};
use pixelfuzz_explore::StateAbstraction;
use pixelfuzz_harness::{Coverage, Outcome};
use serde::{Deserialize, Serialize};

use crate::trace::Trace;

/// The name of the feature map, under which its feedback keeps what it has seen.
pub const MAP_NAME: &str = "features";

pub type Map = StdMapObserver<'static, u8, false>;
/// Its entries are those of the coverage map, followed by the features of screens.
pub type FeatureMap = ExplicitTracking<Map, true, true>;
pub type Observers = tuple_list_type!(FeatureMap, TraceObserver);

/// Holds the trace of the last run, and says which part of it the feature map shows.
///
/// `LibAFL` asks that observers can be serialised, to send them to other workers. We send test cases instead.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TraceObserver {
    /// There is none if the device has failed.
    #[serde(skip)]
    pub trace: Option<Rc<Trace>>,
    /// The entries of the feature map that are set.
    pub features: Coverage,
    /// How the run ended, if the part that is shown is its end.
    pub end: Option<Outcome>,
}

impl Named for TraceObserver {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("trace")
    }
}

impl<I, S> Observer<I, S> for TraceObserver {}

pub fn new(map_size: usize) -> Observers {
    let map = Map::owned(MAP_NAME, vec![0; map_size + StateAbstraction::FEATURES]);
    tuple_list!(
        map.track_indices().track_novelties(),
        TraceObserver::default()
    )
}

/// Makes the observers show one part of the last run.
pub fn show((map, (part, ())): &mut Observers, features: Coverage, end: Option<Outcome>) {
    let map: &mut Map = map.as_mut();
    for (index, _) in &part.features.0 {
        map.set(*index as usize, 0);
    }
    for (index, value) in &features.0 {
        map.set(*index as usize, *value);
    }
    (part.features, part.end) = (features, end);
}
