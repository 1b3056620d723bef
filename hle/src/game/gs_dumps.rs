//! Writing GS dumps, and looking at a frame's draws.

use std::fs::File;

use twinstep_formats::gs_dump::{Compression, DumpWriter, Preview};
use twinstep_machine::Machine;
use twinstep_machine::gs_dump::{FrameDraws, Traffic};

use super::{Game, Notice};
use crate::files::Output;
use crate::{Error, Result};

/// What is listening to the GS's traffic.
#[derive(Default)]
pub(super) struct GsListeners {
    dump: Option<DumpFile>,
    /// The frozen GS and the traffic since, for [`Game::take_draws`].
    draws: Option<(Vec<u8>, Vec<Traffic>)>,
}

/// It is written beside its path, and takes that name when it is whole.
struct DumpFile {
    path: Output,
    writer: DumpWriter<File>,
    /// The machine's count of cycles at the last frame that was written.
    written_at: Option<u64>,
    /// A frame did not fit or could not be written, so there are no more.
    end: Option<Result<()>>,
}

impl DumpFile {
    fn add(&mut self, traffic: &[Traffic]) {
        for traffic in traffic.iter().filter(|_| self.end.is_none()) {
            match *traffic {
                Traffic::Gif(ref data) => self.writer.transfer(data),
                Traffic::Download(quadwords) => self.writer.read_fifo(quadwords),
            }
        }
    }

    /// Returns what the user should hear, if the dump ends here.
    fn end_frame(&mut self, machine: &mut Machine) -> Option<String> {
        self.end.is_none().then_some(())?;
        self.written_at = Some(machine.cycles());
        let gs = machine.gs_mut();
        let written = self.writer.vsync(&gs.privileged_page(), gs.odd_field());
        let (name, frames) = (self.path.display(), self.writer.frames());
        match written {
            Ok(true) => None,
            Ok(false) => {
                self.end = Some(Ok(()));
                Some(format!("{name}: a GS dump holds no more, so it ends after {frames} frames"))
            }
            Err(cause) => {
                let error = Error::about(name, cause);
                self.end = Some(Err(error.clone()));
                Some(error.to_string())
            }
        }
    }
}

impl Game {
    /// The number of frames in the GS dump that is being played. After the last it starts again.
    pub fn gs_dump_frames(&self) -> Option<u64> {
        self.program().gs_dump.as_ref().map(|dump| dump.frames() as u64)
    }

    /// Writes all that the GS is sent from now on, in PCSX2's format. A name that ends in `.xz` or
    /// `.zst` is compressed so. The file appears at [`Self::finish_gs_dump`] or [`Self::finish`].
    pub fn start_gs_dump(&mut self, path: &Output) -> Result<()> {
        self.check_intact()?;
        if let Some(dump) = &self.gs_listeners.dump {
            return Err(Error::about(dump.path.display(), "this GS dump is still being written"));
        }
        let out = (path.scratch()?, Compression::for_name(path));
        self.pass_on_gs_traffic();
        let (serial, crc) = self.serial_and_crc();
        let (picture, gs) = (self.picture(), self.session.machine_mut().gs_mut());
        let preview = Preview { width: picture.width, height: picture.height, rgba: &picture.rgba };
        let writer =
            DumpWriter::new(out, (&serial, crc), preview, &gs.freeze(), &gs.privileged_page());
        let writer = writer.map_err(|cause| Error::about(path.display(), cause))?;
        let mut dump = DumpFile { path: path.clone(), writer, written_at: None, end: None };
        dump.add(&gs.prologue());
        gs.set_recording(true);
        self.gs_listeners.dump = Some(dump);
        Ok(())
    }

    /// Ends the dump, if one is being written. Its last frame shows the present picture.
    pub fn finish_gs_dump(&mut self) -> Result<()> {
        self.pass_on_gs_traffic();
        let Some(mut dump) = self.gs_listeners.dump.take() else { return Ok(()) };
        self.pass_on_gs_traffic();
        if dump.written_at != Some(self.cycles()) && self.failure.is_none() {
            self.notices.extend(dump.end_frame(self.session.machine_mut()).map(Notice::Warning));
        }
        dump.end.transpose()?;
        let file = dump.writer.finish().map_err(|cause| Error::about(dump.path.display(), cause));
        dump.path.write_from(file?)
    }

    /// Keeps what the GS is sent from now on, for [`Self::take_draws`].
    pub fn watch_draws(&mut self) -> Result<()> {
        self.check_intact()?;
        self.pass_on_gs_traffic();
        let gs = self.session.machine_mut().gs_mut();
        self.gs_listeners.draws = Some((gs.freeze(), gs.prologue()));
        gs.set_recording(true);
        Ok(())
    }

    /// The draws since [`Self::watch_draws`], to step through away from the game. It ends the watch.
    pub fn take_draws(&mut self) -> Option<FrameDraws> {
        self.pass_on_gs_traffic();
        let (frozen, traffic) = self.gs_listeners.draws.take()?;
        self.pass_on_gs_traffic();
        Some(FrameDraws::new(frozen, traffic))
    }

    /// Call at each vertical blank.
    pub(super) fn end_gs_frame(&mut self) {
        self.pass_on_gs_traffic();
        if let Some(dump) = &mut self.gs_listeners.dump {
            self.notices.extend(dump.end_frame(self.session.machine_mut()).map(Notice::Warning));
        }
    }

    /// A start that its caller gave up on must not replace an earlier dump.
    pub(super) fn discard_gs_dump(&mut self) {
        self.gs_listeners.dump = None;
    }

    /// Also stops the GS's recording, once nothing listens.
    fn pass_on_gs_traffic(&mut self) {
        let (gs, GsListeners { dump, draws }) =
            (self.session.machine_mut().gs_mut(), &mut self.gs_listeners);
        let traffic = gs.take_traffic();
        gs.set_recording(dump.as_ref().is_some_and(|dump| dump.end.is_none()) || draws.is_some());
        if let Some(dump) = dump {
            dump.add(&traffic);
        }
        if let Some((_, kept)) = draws {
            kept.extend(traffic);
        }
    }

    /// PCSX2 looks up a game's settings by these.
    fn serial_and_crc(&self) -> (String, u32) {
        let program = self.program();
        if let Some(dump) = &program.gs_dump {
            return (dump.serial.clone(), dump.crc);
        }
        let serial = program.disc.as_ref().and_then(|disc| disc.boot_config().ok()?.serial);
        (serial.unwrap_or_default(), self.session.machine().crc().unwrap_or_default())
    }
}
