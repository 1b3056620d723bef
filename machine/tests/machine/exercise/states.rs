//! Save states of the demo whose fields are changed behind a right checksum.

use std::cell::RefCell;

use arbitrary::{Result, Unstructured};
use rmpv::Value;
use twinstep_machine::{Machine, Options, Program, Snapshot};

/// While the IOP loads modules, in the movie, and in the town.
const FRAMES: [u64; 3] = [20, 60, 190];

pub struct Forger {
    pub machine: Machine,
    files: Vec<Snapshot>,
}

impl Forger {
    pub fn new(frames: &[u64]) -> Self {
        let program = Program::from_static("demo", twinstep_testroms::DEMO_DISC).unwrap();
        let mut machine = Machine::boot(&program, &Options::default()).unwrap();
        let file_at = |&frame: &u64| {
            while machine.frames() < frame {
                machine.run();
            }
            Snapshot::from_bytes(&machine.snapshot().to_bytes()).unwrap()
        };
        Self { files: frames.iter().map(file_at).collect(), machine }
    }

    pub fn forge(&self, file: usize, section: &str, change: impl FnOnce(&mut Value)) -> Snapshot {
        let mut snapshot = self.files[file].clone();
        let mut value = snapshot.require(section).unwrap();
        change(&mut value);
        snapshot.put(section, &value);
        snapshot
    }
}

/// Walks down to a field, and changes it.
fn spoil(value: &mut Value, input: &mut Unstructured) -> Result<()> {
    let reshape = input.arbitrary::<u8>()? == 1;
    match value {
        Value::Map(all) if !all.is_empty() => {
            let at = input.choose_index(all.len())?;
            if reshape {
                all.remove(at);
            } else {
                spoil(&mut all[at].1, input)?;
            }
        }
        Value::Array(all) if !all.is_empty() => {
            let at = input.choose_index(all.len())?;
            if !reshape {
                spoil(&mut all[at], input)?;
            } else if input.arbitrary()? {
                all.remove(at);
            } else {
                all.push(all[at].clone());
            }
        }
        Value::Integer(old) => {
            let old = old.as_u64().unwrap_or(0);
            let byte = u64::from(input.arbitrary::<u8>()?);
            let near = [old ^ 1 << (byte % 8), old / 2, old.wrapping_add(1), 0, byte, byte, 255];
            let far = [old ^ 1 << (byte % 64), 0xffff, 0x7fff_ffff, 0xffff_ffff, u64::MAX];
            *value = (*input.choose(&[&near[..], &far].concat())?).into();
        }
        Value::Boolean(flag) => *flag = !*flag,
        Value::Binary(bytes) if reshape => bytes.truncate(bytes.len() / 2),
        Value::Binary(bytes) if !bytes.is_empty() => {
            let at = input.choose_index(bytes.len())?;
            bytes[at] = input.arbitrary()?;
        }
        Value::Array(none) => none.push(input.arbitrary::<u8>()?.into()),
        _ if reshape => *value = input.arbitrary::<u8>()?.into(),
        _ => {}
    }
    Ok(())
}

/// A forged state is refused and changes nothing, or the machine runs on from it for longer than
/// its trial did.
pub fn state(input: &mut Unstructured) -> Result<()> {
    thread_local!(static FORGER: RefCell<Forger> = RefCell::new(Forger::new(&FRAMES)));
    FORGER.with_borrow_mut(|forger| {
        let file = input.choose_index(FRAMES.len())?;
        let section = input.choose(&["board", "board", "board", "board", "ee", "ee_kernel"])?;
        let edits = input.int_in_range(1..=12)?;
        let forged = forger.forge(file, section, |value| {
            _ = (0..edits).try_for_each(|_| {
                // The IOP and its kernel have most of the board's fields.
                let name = *input.choose(&["", "iop", "iop_kernel"])?;
                let Value::Map(parts) = value else { return Ok(()) };
                match parts.iter().position(|(key, _)| key.as_str() == Some(name)) {
                    Some(at) => spoil(&mut parts[at].1, input),
                    None => spoil(value, input),
                }
            });
        });
        let machine = &mut forger.machine;
        let cycles = machine.cycles();
        match machine.restore(&forged) {
            Ok(()) => _ = (machine.run(), machine.run(), machine.diagnosis()),
            Err(error) => {
                assert!(machine.cycles() == cycles && error.to_string().contains("damaged"));
            }
        }
        Ok(())
    })
}
