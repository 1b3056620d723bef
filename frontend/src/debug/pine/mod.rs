//! PINE, the protocol of PCSX2's trainers and trackers.
//!
//! A request is its size in four bytes, then any number of commands. A reply is its size, a byte
//! for success, then each command's answer. Requests are served between frames.

#[cfg_attr(windows, path = "port.rs")]
mod socket;

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use twinstep_hle::{Game, Program};

pub const DEFAULT_SLOT: u16 = 28011;

/// As in PCSX2.
const MOST_REQUEST_BYTES: usize = 650_000;
const MOST_REPLY_BYTES: usize = 450_000;

pub const SUCCESS: u8 = 0;
const FAILURE: u8 = 0xff;

/// A tool mostly asks one thing at a time, so its next request is waited for, up to a limit.
const NEXT_REQUEST: Duration = Duration::from_micros(500);
const LONGEST_TURN: Duration = Duration::from_millis(4);

/// What the commands work on.
pub trait Served {
    fn game(&mut self) -> &mut Game;
    fn save_slot(&mut self, slot: u8) -> Result<()>;
    fn load_slot(&mut self, slot: u8) -> Result<()>;
}

/// A request's commands, and where the reply goes.
type Request = (Vec<u8>, Sender<Vec<u8>>);

pub struct Pine {
    requests: Receiver<Request>,
    _socket: socket::Socket,
}

impl Pine {
    pub fn start(slot: u16) -> Result<Self> {
        let (sender, requests) = mpsc::channel();
        let socket = socket::Socket::listen(slot, move |stream| _ = converse(stream, &sender))?;
        Ok(Self { requests, _socket: socket })
    }

    /// Answers what has been asked, and whatever else is asked before `until`.
    pub fn serve(&self, served: &mut impl Served, paused: bool, mut until: Instant) {
        let last = until.max(Instant::now() + LONGEST_TURN);
        let next = |until: Instant| {
            self.requests.recv_timeout(until.saturating_duration_since(Instant::now()))
        };
        while let Some((commands, reply)) =
            (Instant::now() < last).then(|| next(until).ok()).flatten()
        {
            let answer = answer(&commands, served, paused).unwrap_or_else(|| vec![FAILURE]);
            _ = reply.send([&(answer.len() as u32 + 4).to_le_bytes(), &answer[..]].concat());
            until = until.max(Instant::now() + NEXT_REQUEST).min(last);
        }
    }
}

/// Ends when the tool leaves or sends what is no request.
fn converse(mut stream: impl Read + Write, requests: &Sender<Request>) -> Option<()> {
    loop {
        let mut size = [0; 4];
        stream.read_exact(&mut size).ok()?;
        let size =
            Some(u32::from_le_bytes(size) as usize).filter(|&size| size <= MOST_REQUEST_BYTES)?;
        let mut commands = vec![0; size.checked_sub(4)?];
        stream.read_exact(&mut commands).ok()?;
        let (reply, answer) = mpsc::channel();
        requests.send((commands, reply)).ok()?;
        stream.write_all(&answer.recv().ok()?).ok()?;
    }
}

/// `None` if any command fails; those before it have had their effect.
///
/// As in PCSX2, no address makes a command fail, so that a tracker's batch survives a stale pointer.
pub fn answer(mut commands: &[u8], served: &mut impl Served, paused: bool) -> Option<Vec<u8>> {
    let mut reply = vec![SUCCESS];
    while let Some(&opcode) = commands.split_off_first() {
        match opcode {
            0..=7 => {
                let address = u32::from_le_bytes(commands.split_off(..4)?.try_into().ok()?);
                let (game, bytes) = (served.game(), 1 << (opcode % 4));
                if opcode < 4 {
                    let mut value = [0; 8];
                    let is_there = game.read_memory(address, &mut value[..bytes]).is_ok();
                    reply.extend(&(if is_there { value } else { [0; 8] })[..bytes]);
                } else if let Err(error) = game.write_memory(address, commands.split_off(..bytes)?)
                {
                    tracing::warn!("PINE: a write is dropped: {error}");
                }
            }
            9 | 10 => {
                let slot = *commands.split_off_first()?;
                let done =
                    if opcode == 9 { served.save_slot(slot) } else { served.load_slot(slot) };
                done.inspect_err(|error| tracing::warn!("PINE: {error:#}")).ok()?;
            }
            15 => reply.extend(u32::from(paused).to_le_bytes()),
            _ => {
                let text = describe(opcode, served.game().program())?;
                reply.extend((text.len() as u32 + 1).to_le_bytes());
                reply.extend(text.bytes().chain([0]));
            }
        }
        (reply.len() < MOST_REPLY_BYTES).then_some(())?;
    }
    Some(reply)
}

fn describe(opcode: u8, program: &Program) -> Option<String> {
    let boot = || program.disc.as_ref()?.boot_config().ok();
    Some(match opcode {
        8 => concat!("Twinstep ", env!("CARGO_PKG_VERSION")).into(),
        11 => std::path::Path::new(&program.name).file_stem()?.to_string_lossy().into(),
        12 => boot().and_then(|boot| boot.serial).unwrap_or_default(),
        13 => format!("{:08x}", program.elf.as_ref()?.crc()),
        14 => boot().and_then(|boot| boot.version).unwrap_or_default(),
        _ => return None,
    })
}

#[test]
fn a_reply_that_would_be_too_long_is_refused() {
    let mut game = Game::start("demo", &twinstep_hle::Options::default()).unwrap();
    assert!(answer(&[8; 100], &mut game, false).is_some());
    assert_eq!(answer(&vec![8; MOST_REQUEST_BYTES], &mut game, false), None);
}
