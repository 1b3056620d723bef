//! Speed of the GPU renderer, on the GS's scenes: `cargo bench -p twinstep-gpu -- [SCENE] [SCALE]`.
//!
//! The host's time is that of the one thread which parses, sets up and submits.

#[path = "../../gs/benches/scenes/frames.rs"]
mod frames;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../gs/tests/gs/support.rs"]
mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use twinstep_gpu::Gpu;
use twinstep_gs::Gs;
use twinstep_gs::renderer::{Device, Fault};

use crate::frames::{scenes, textures, thread_times};
use crate::support::Drive;

/// Each scene is drawn until this has passed, and at least once.
const ENOUGH: Duration = Duration::from_secs(1);

fn main() -> Result<(), Fault> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let scale = arguments.get(1).and_then(|scale| scale.parse().ok()).unwrap_or(1);
    let gpu = Arc::new(Gpu::open(scale)?);
    println!("scene        a frame: submissions   jobs  MB sent    wall ms  host ms");
    for (name, frame) in scenes(arguments.first()) {
        let mut gs = Gs::new();
        gs.set_device(Some(gpu.clone()));
        let mut draw = |packets: &[u128]| {
            gs.send(packets);
            gs.upscaled_picture_later().wait();
        };
        draw(&[textures(), frame.clone()].concat());
        let (before, times, start, mut frames) = (gpu.traffic(), thread_times(), Instant::now(), 0);
        while frames == 0 || start.elapsed() < ENOUGH {
            draw(&frame);
            frames += 1;
        }
        gpu.fault().map_or(Ok(()), Err)?;
        let after = gpu.traffic();
        let each = |time: Duration| time.as_secs_f64() * 1000.0 / frames as f64;
        print!(
            "{name:21} {:11} {:6} {:8.2} {:10.2}",
            (after.submissions - before.submissions) / frames,
            (after.jobs - before.jobs) / frames,
            ((after.bytes_sent - before.bytes_sent) / frames) as f64 / 1e6,
            each(start.elapsed()),
        );
        if let Some(([before, _], [after, _])) = times.zip(thread_times()) {
            print!(" {:8.2}", each(after.saturating_sub(before)));
        }
        println!();
    }
    Ok(())
}
