//! Speed of the GS alone: `cargo bench -p twinstep-gs -- [SCENE] [WORKERS]`.
//!
//! Times are those of the process's threads on a processor, where the host reports them.

mod frames;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/gs/support.rs"]
mod support;

use std::time::{Duration, Instant};

use twinstep_gs::Gs;

use crate::frames::{scenes, textures, thread_times};
use crate::support::Drive;

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let workers = arguments.get(1).and_then(|count| count.parse().ok()).unwrap_or(1);
    println!("scene        triangles    pixels   ms a frame: wall  caller  workers");
    for (name, frame) in scenes(arguments.first()) {
        let mut gs = Gs::new();
        gs.set_threads(workers);
        gs.send(&[textures(), frame.clone()].concat());
        let once = gs.stats();
        let frames = if once.pixels > 10_000_000 { 3 } else { 100 };
        let (before, start) = (thread_times(), Instant::now());
        for _ in 0..frames {
            gs.send(&frame);
            gs.submit();
        }
        gs.drain();
        let each = |time: Duration| time.as_secs_f64() * 1000.0 / frames as f64;
        print!("{name:12} {:9} {:9} {:18.3}", once.triangles, once.pixels, each(start.elapsed()));
        if let Some((before, after)) = before.zip(thread_times()) {
            let [caller, others] =
                [0, 1].map(|index| each(after[index].saturating_sub(before[index])));
            print!(" {caller:7.3} {others:8.3}");
        }
        println!();
    }
}
