//! Running the binary in a folder of its own.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use twinstep_formats::Elf;
use twinstep_hle::Program;
pub use twinstep_testing::has_tools;

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_mins(4);

pub const ENTRY: u32 = 0x10_0000;

/// `b .`
pub const FOREVER: [u32; 2] = [0x1000_ffff, 0];

pub struct Rig(TempDir);

pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A process, which is killed if the test ends first.
pub struct Running {
    child: Child,
    /// Standard output and standard error, so far.
    heard: [Arc<Mutex<String>>; 2],
    readers: Vec<JoinHandle<()>>,
}

impl Rig {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `town.state`: the demo in its town.
    pub fn in_town() -> Self {
        static STATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let rig = Rig::new();
            let ran = rig.run("demo --headless --frames 200 --save-state town.state").expect(0);
            assert!(ran.out.contains("scene: town"), "{}", ran.out);
            rig.read("town.state")
        });
        let rig = Self::new();
        rig.write("town.state", &*STATE);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Any program, kept away from the user's display, folders and sockets.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("TWINSTEP_HOME", self.path("home"));
        command.envs(["XDG_RUNTIME_DIR", "TMPDIR"].map(|name| (name, self.0.path())));
        for name in ["DISPLAY", "WAYLAND_DISPLAY", "TWINSTEP_LOG"] {
            command.env_remove(name);
        }
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_twinstep"));
        command.args(line.split_whitespace());
        command
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    pub fn run(&self, line: &str) -> Ran {
        self.start(line).finish()
    }

    /// Runs headless, and returns the report.
    pub fn report(&self, line: &str) -> Value {
        self.run(&format!("{line} --headless --report report.json")).expect(0);
        self.json("report.json")
    }

    /// A program of these instructions.
    pub fn write_elf(&self, name: &str, code: &[u32]) {
        let bytes = code.len() as u32 * 4;
        let identity = [0x464c_457f, 0x01_0101, 0, 0];
        let header = [0x0008_0002, 1, ENTRY, 52, 0, 0x2092_4001, 0x0020_0034, 1, 0];
        let segment = [1, 84, ENTRY, ENTRY, bytes, bytes, 7, 4];
        let words = [&identity[..], &header, &segment, code].concat();
        self.write(name, words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.err.contains(text) || self.out.contains(text),
            "no {text:?} in:\n{}{}",
            self.out,
            self.err
        );
        self
    }

    /// Status 2, and one line with all of these in it.
    #[track_caller]
    pub fn refuses(self, texts: &[&str]) {
        let ran = texts.iter().fold(self.expect(2), |ran, text| ran.says(text));
        assert_eq!((ran.err.lines().count(), ran.out.as_str()), (1, ""), "{}", ran.err);
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let heard: [Arc<Mutex<String>>; 2] = Default::default();
        let pipes: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        let listen = |(pipe, text): (_, Arc<Mutex<String>>)| {
            thread::spawn(move || {
                for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                    *text.lock().unwrap() += &(String::from_utf8_lossy(&line) + "\n");
                }
            })
        };
        let readers = pipes.into_iter().zip(heard.clone()).map(listen).collect();
        Self { child, heard, readers }
    }

    /// Waits for a line with `text`, and returns the rest of that line.
    #[track_caller]
    pub fn hear(&mut self, text: &str) -> String {
        wait_for(text, || {
            let has_ended = self.readers.iter().all(JoinHandle::is_finished);
            let all = self.heard.iter().map(|it| it.lock().unwrap().clone()).collect::<String>();
            let rest = all.lines().find_map(|line| Some(line.split_once(text)?.1.to_owned()));
            assert!(rest.is_some() || !has_ended, "it ended with no {text:?}:\n{all}");
            rest
        })
    }

    #[cfg(all(feature = "window", target_os = "linux"))]
    pub fn first_line(&mut self) -> String {
        wait_for("a line", || self.heard[0].lock().unwrap().lines().next().map(str::to_owned))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = wait_for("the process to end", || self.child.try_wait().unwrap()).code();
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        let [out, err] = self.heard.each_ref().map(|text| text.lock().unwrap().clone());
        Ran { status, out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.heard[1].lock().map(|text| text.clone()).unwrap_or_default());
        }
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20).max(start.elapsed() / 20));
    }
}

pub fn demo() -> Program {
    twinstep_hle::open_program(twinstep_hle::DEMO, None).unwrap()
}

pub fn demo_elf() -> Arc<Elf> {
    demo().elf.unwrap()
}

pub fn address(symbol: &str) -> u32 {
    demo_elf().symbols.lookup(symbol).unwrap().address
}

/// What tells one run's end from another's.
pub fn hashes(report: &Value) -> [&Value; 3] {
    ["state_hash", "frame_hash", "ee_cycles"].map(|name| report.get(name).unwrap())
}
