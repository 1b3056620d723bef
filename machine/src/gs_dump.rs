//! Playing a GS dump. Both processors idle, and each vertical blank sends the GS one of its frames.
//!
//! The count of frames says which is next, so a save state or a rewind needs nothing more.

use twinstep_formats::gs_dump::{DumpPath, GsDump, Packet};
pub use twinstep_gs::dump::{Bitmap, DrawSummary, DrawView, FrameDraws, RegisterText, Traffic};
use twinstep_gs::{Gs, Path};
use twinstep_support::EE_HZ;

use crate::{Machine, Stop, Unit};

/// PCSX2 gives drawing no time, so a real dump's frame can take a console longer than a frame. None
/// takes this long, and the host would seem to hang on one that did.
const MOST_SECONDS_A_FRAME: u64 = 2;

impl Machine {
    pub fn gs_mut(&mut self) -> &mut Gs {
        &mut self.board.gs
    }

    pub(crate) fn start_gs_dump(&mut self, dump: &GsDump) {
        self.board.gs.thaw(&dump.state).expect("the state was checked when it was opened");
        self.board.gs.set_privileged_page(&dump.registers);
    }

    /// After its last frame the dump starts again, from its frozen state.
    pub(crate) fn play_gs_dump(&mut self, dump: &GsDump) {
        let played = self.frames().saturating_sub(1);
        let index = (played % dump.frames() as u64) as usize;
        if index == 0 && played > 0 {
            self.start_gs_dump(dump);
        }
        let (gs, activity) = (&mut self.board.gs, &self.board.probes.activity);
        gs.take_cycles();
        let play = || dump.frame(index).iter().all(|packet| play_packet(gs, packet));
        if !activity.during(Unit::Gs, play) {
            self.stop = Some(Stop::Crashed(format!(
                "frame {} of the GS dump would take a console over {MOST_SECONDS_A_FRAME} seconds to draw",
                index + 1
            )));
        }
        self.board.gs.submit();
        self.drain_unknowns();
    }
}

/// Returns whether the frame is still within its time.
fn play_packet(gs: &mut Gs, packet: &Packet) -> bool {
    match *packet {
        Packet::Transfer { path, ref data } => {
            let gif_path = match path {
                DumpPath::Kick | DumpPath::Merged => Path::One,
                DumpPath::Two => Path::Two,
                DumpPath::Three => Path::Three,
            };
            let is_in_time = gs.replay(gif_path, data, MOST_SECONDS_A_FRAME * EE_HZ);
            if path == DumpPath::Kick {
                gs.abandon_packet(gif_path);
            }
            return is_in_time;
        }
        Packet::ReadFifo(quadwords) => gs.replay_download(quadwords),
        Packet::Registers(ref page) => gs.set_privileged_page(page),
        Packet::Vsync { odd_field } => gs.set_odd_field(odd_field),
    }
    true
}
