//! Counts each stream's work, so that the log can say who waits for whom.

use crate::machine;
use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::Mutex;

struct Streams {
    /// How many launches, copies and fills each has been given, and how many have ended.
    work: BTreeMap<usize, (usize, usize)>,
    /// The stream of each event, and the work before it.
    events: BTreeMap<usize, (usize, usize)>,
}

static STREAMS: Mutex<Streams> = Mutex::new(Streams {
    work: BTreeMap::new(),
    events: BTreeMap::new(),
});

pub fn add_work(stream: usize) {
    STREAMS.lock().unwrap().work.entry(stream).or_default().0 += 1;
}

pub fn is_idle(stream: usize) -> bool {
    let streams = STREAMS.lock().unwrap();
    streams
        .work
        .get(&stream)
        .is_none_or(|(given, ended)| given == ended)
}

pub fn finish() {
    for (given, ended) in STREAMS.lock().unwrap().work.values_mut() {
        *ended = *given;
    }
}

pub fn record(event: usize, stream: usize) {
    let mut streams = STREAMS.lock().unwrap();
    let (given, _) = *streams.work.entry(stream).or_default();
    streams.events.insert(event, (stream, given));
}

pub fn wait(waiter: usize, event: usize) {
    let (stream, work) = STREAMS.lock().unwrap().events[&event];
    machine::log(&format!("{}{waiter} {stream} {work}", crate::WAIT));
}

pub fn is_held(event: usize) -> bool {
    let stream = STREAMS.lock().unwrap().events.get(&event).map(|it| it.0);
    let place = env::var_os("FAKE_CUDA_HELD").zip(stream);
    place.is_some_and(|(folder, stream)| Path::new(&folder).join(stream.to_string()).exists())
}
