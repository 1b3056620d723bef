//! Capturing the picture and the sound as a video, through the `ffmpeg` program.
//!
//! A program has one standard input, and more pipes are not portable. So `ffmpeg` encodes the
//! pictures while the sound goes to a file, and a second run puts the two together.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail};
use tempfile::TempDir;
use twinstep_hle::files::Output;
use twinstep_hle::{EE_HZ, PendingPicture, SAMPLE_RATE};

use super::deinterlace::{Deinterlacer, Image, Method};

/// When `ffmpeg` is this many frames behind, the game waits for it, so that none is lost.
const QUEUE_FRAMES: usize = 8;

/// A game may start with a smaller picture than it goes on with.
const LEAST_HEIGHT: f32 = 448.0;

const PICTURES: &str = "pictures.mkv";
const SOUND: &str = "sound.raw";
const LOG: &str = "log.txt";
const WHOLE: &str = "whole.mp4";

pub struct Frame {
    pub picture: PendingPicture,
    pub method: Method,
    /// A patch's width over height, which goes before the picture's own.
    pub aspect: Option<f32>,
    pub samples: Vec<[i16; 2]>,
    /// How long it lasts on the console.
    pub cycles: u64,
}

pub struct Video {
    frames: SyncSender<Frame>,
    thread: JoinHandle<Result<PathBuf>>,
}

impl Video {
    /// The video's size and rate are those of its first frame.
    pub fn start(path: PathBuf) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("unfinished-video-")
            .tempdir_in(twinstep_support::files::folder_of(&path));
        let folder = folder.with_context(|| path.display().to_string())?;
        finish(spawn(ffmpeg(folder.path())?.arg("-version"))?, folder.path())?;
        let (frames, inbox) = mpsc::sync_channel(QUEUE_FRAMES);
        Ok(Self { frames, thread: thread::spawn(move || capture(&inbox, folder, path)) })
    }

    /// Returns false if the capture has failed. [`Self::stop`] then leads to the cause.
    pub fn push(&self, frame: Frame) -> bool {
        self.frames.send(frame).is_ok()
    }

    /// The thread gives the file's name once the file is whole.
    pub fn stop(self) -> JoinHandle<Result<PathBuf>> {
        self.thread
    }
}

/// It runs in `folder` and is given only our own names, so no user's text is read as an option.
fn ffmpeg(folder: &Path) -> Result<Command> {
    let mut command = Command::new("ffmpeg");
    command.current_dir(folder).args(["-loglevel", "error", "-nostdin"]);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(folder.join(LOG))?);
    Ok(command)
}

fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => anyhow!("video capture needs the ffmpeg program, on the PATH"),
        _ => anyhow!("ffmpeg: {cause}"),
    })
}

fn finish(mut child: Child, folder: &Path) -> Result<()> {
    let status = child.wait()?;
    if !status.success() {
        let log = std::fs::read_to_string(folder.join(LOG)).unwrap_or_default();
        bail!("ffmpeg failed: {}", log.lines().next().map_or(status.to_string(), str::to_owned));
    }
    Ok(())
}

/// What was encoded before a failure is kept. Ctrl-C in a terminal reaches `ffmpeg` too.
fn capture(frames: &Receiver<Frame>, folder: TempDir, path: PathBuf) -> Result<PathBuf> {
    let encoded = encode(frames, folder.path());
    if !folder.path().join(PICTURES).exists() {
        return encoded.and_then(|()| bail!("no frame ran while the video was being captured"));
    }
    if let Err(error) = combine(folder.path(), &path) {
        let error = encoded.err().unwrap_or(error);
        bail!("{error:#}; the picture and the sound are in {}", folder.keep().display());
    }
    if !crate::interrupt::requested() {
        encoded.with_context(|| format!("{} ends early", path.display()))?;
    }
    Ok(path)
}

fn encode(frames: &Receiver<Frame>, folder: &Path) -> Result<()> {
    let mut deinterlacer = Deinterlacer::default();
    let whole = |frame: Frame| {
        let picture = frame.picture.wait();
        let aspect = frame.aspect.unwrap_or(picture.aspect);
        (deinterlacer.next(picture, frame.method), aspect, frame.samples, frame.cycles)
    };
    let mut frames = frames.iter().map(whole).peekable();
    let Some(&(ref first, aspect, _, period)) = frames.peek() else { return Ok(()) };
    let mut sound = BufWriter::new(File::create(folder.join(SOUND))?);
    let mut encoder = spawn(&mut encoder(folder, first, aspect, period)?)?;
    let (mut pipe, mut counter) =
        (encoder.stdin.take().context("ffmpeg has no input")?, FrameCounter::new(period));
    let written = frames.try_for_each(|(image, _, samples, cycles)| {
        let ppm = to_ppm(&image);
        (0..counter.frames_for(cycles)).try_for_each(|_| pipe.write_all(&ppm))?;
        samples.as_flattened().iter().try_for_each(|sample| sound.write_all(&sample.to_le_bytes()))
    });
    drop(pipe);
    let flushed = sound.flush();
    finish(encoder, folder)?;
    Ok(written.and(flushed)?)
}

/// Each picture says its own size, and `ffmpeg` scales it to the first one's, with square pixels.
fn encoder(folder: &Path, first: &Image, aspect: f32, period: u64) -> Result<Command> {
    let height = (first.size[1] as f32).max(first.size[0] as f32 / aspect).max(LEAST_HEIGHT);
    let [width, height] = [height * aspect, height].map(|side| (side as u32).next_multiple_of(2));
    let mut command = ffmpeg(folder)?;
    command.args(["-f", "image2pipe", "-c:v", "ppm", "-framerate", &format!("{EE_HZ}/{period}")]);
    command.args(["-i", "pipe:0", "-vf", &format!("scale={width}:{height},setsar=1")]);
    // This is the matrix that it converts by. Unless told, players take another for a large video.
    command.args(["-colorspace", "smpte170m"]);
    // The codec is the build's own choice: H.264, or else MPEG-4, which needs the quantiser.
    command.args(["-pix_fmt", "yuv420p", "-q:v", "2", PICTURES]).stdin(Stdio::piped());
    Ok(command)
}

fn to_ppm(image: &Image) -> Vec<u8> {
    let mut ppm = format!("P6 {} {} 255\n", image.size[0], image.size[1]).into_bytes();
    for pixel in &image.pixels {
        ppm.extend_from_slice(&pixel[..3]);
    }
    ppm
}

fn combine(folder: &Path, path: &Path) -> Result<()> {
    let mut command = ffmpeg(folder)?;
    command.args(["-i", PICTURES, "-f", "s16le", "-ac", "2", "-ar", &SAMPLE_RATE.to_string()]);
    command.args(["-i", SOUND, "-c:v", "copy", "-b:a", "192k", WHOLE]);
    finish(spawn(&mut command)?, folder)?;
    Ok(Output::new(path).write_from(File::open(folder.join(WHOLE))?)?)
}

/// Keeps a video of one rate in time with a game that changes its own, as from NTSC to PAL.
struct FrameCounter {
    period: u64,
    /// The cycles that have passed and that no frame of the video stands for yet.
    owed: u64,
}

impl FrameCounter {
    fn new(period: u64) -> Self {
        Self { period, owed: period / 2 }
    }

    /// How many times to write a picture that lasts for `cycles`.
    fn frames_for(&mut self, cycles: u64) -> u64 {
        let owed = self.owed + cycles;
        self.owed = owed % self.period;
        owed / self.period
    }
}

#[test]
fn a_second_of_either_standard_is_a_second_of_video() {
    let (ntsc, pal) = (EE_HZ / 60, EE_HZ / 50);
    let count = |period, cycles, frames| {
        let mut counter = FrameCounter::new(period);
        (0..frames).map(|_| counter.frames_for(cycles)).sum::<u64>()
    };
    assert_eq!([count(ntsc, ntsc, 60), count(ntsc, pal, 50), count(pal, ntsc, 60)], [60, 60, 50]);
}
