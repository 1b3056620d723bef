//! Save states of the demo whose fields are changed behind a right checksum.

use std::cell::RefCell;

use arbitrary::{Result, Unstructured};
use twinstep_machine::{Event, MACHINE, Machine, Options, Program, Snapshot};
use twinstep_schema::Value;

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

    pub fn forge(&self, file: usize, change: impl FnOnce(&mut Value)) -> Snapshot {
        let mut snapshot = self.files[file].clone();
        let mut value = snapshot.value(&MACHINE).unwrap();
        change(&mut value);
        snapshot.put_value(&MACHINE, &value).unwrap();
        snapshot
    }
}

/// Walks down to a field, and changes it within its type.
fn spoil(value: &mut Value, input: &mut Unstructured) -> Result<()> {
    match value {
        Value::Struct { fields, .. } if !fields.is_empty() => {
            let at = input.choose_index(fields.len())?;
            spoil(&mut fields[at].1, input)?;
        }
        Value::List(all) if !all.is_empty() && input.ratio(15, 16)? => {
            let at = input.choose_index(all.len())?;
            spoil(&mut all[at], input)?;
        }
        Value::Variant { data, .. } if input.ratio(3, 4)? => spoil(data, input)?,
        Value::Integer(number, Some(integer)) => {
            let (old, byte) = (*number as u64, u64::from(input.arbitrary::<u8>()?));
            let near = [old ^ 1 << (byte % 8), old / 2, old.wrapping_add(1), 0, byte, byte, 255];
            let far = [old ^ 1 << (byte % 64), 0xffff, 0x7fff_ffff, 0xffff_ffff, u64::MAX];
            let bits = (integer.bits - u32::from(integer.signed)).min(64);
            *number =
                (*input.choose(&[&near[..], &far].concat())? & u64::MAX >> (64 - bits)).into();
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Bytes(bytes) if input.ratio(1, 16)? => bytes.truncate(bytes.len() / 2),
        Value::Bytes(bytes) if !bytes.is_empty() => {
            let at = input.choose_index(bytes.len())?;
            bytes[at] = input.arbitrary()?;
        }
        _ => *value = twinstep_schema::ZERO,
    }
    Ok(())
}

/// A forged state is refused and changes nothing, or its frames end. They may end in a panic, which
/// the engine answers by going back, so that has to work after one.
pub fn state(input: &mut Unstructured) -> Result<()> {
    thread_local!(static FORGER: RefCell<Forger> = RefCell::new(Forger::new(&FRAMES)));
    FORGER.with_borrow_mut(|forger| {
        let file = input.choose_index(FRAMES.len())?;
        // The IOP has most of the board's fields.
        let parts = ["board", "board.iop", "iop_kernel", "ee", "ee_kernel"];
        let edits = input.int_in_range(1..=12)?;
        let forged = forger.forge(file, |value| {
            _ = (0..edits).try_for_each(|_| {
                let part = *input.choose(&parts)?;
                if value.get(part).is_some() { spoil(&mut value[part], input) } else { Ok(()) }
            });
        });
        let machine = &mut forger.machine;
        let cycles = machine.cycles();
        match machine.restore(&forged) {
            Ok(()) => {
                let play = || _ = (machine.run(), machine.run(), machine.diagnosis());
                if twinstep_formats::contain(play).is_none() {
                    machine.restore(&forger.files[file]).unwrap();
                    assert_eq!(machine.run(), Event::Frame);
                }
            }
            Err(error) => {
                assert_eq!(machine.cycles(), cycles, "{error}");
            }
        }
        Ok(())
    })
}
