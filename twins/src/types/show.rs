//! Arguments and results as text, in the types of a prototype.

use twinstep_ee::Core;
use twinstep_float::F32;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{Bits, Field, TypeId, TypeKind};

use super::prototype::{Carriage, Class, Passed};
use crate::abi::Slot;
use crate::memory::{Span, read_string};

/// How many fields and elements of one value are shown, and how many bytes of a string.
const MOST_PARTS: usize = 24;
const MOST_TEXT: usize = 64;

/// The value that `carriage` holds now.
pub fn carried(core: &Core, info: &DebugInfo, ty: Passed, carriage: &Carriage) -> String {
    if carriage.by_address {
        return stored(core, info, ty, carriage.slots[0].get(core) as u32);
    }
    let bytes_of = |&slot: &Slot| match slot {
        Slot::Fpr(number) => core.regs.fpr[number].to_le_bytes().to_vec(),
        // The first compilers keep a 128-bit integer in one register.
        Slot::Gpr(number) if ty.size == 16 && carriage.slots.len() == 1 => {
            core.regs.gpr[number].to_le_bytes().to_vec()
        }
        _ => slot.get(core).to_le_bytes().to_vec(),
    };
    let bytes: Vec<_> = carriage.slots.iter().flat_map(bytes_of).collect();
    Shower { core, info, parts: 0 }.passed(ty, &bytes)
}

/// The value that lies at `address`.
pub fn stored(core: &Core, info: &DebugInfo, ty: Passed, address: u32) -> String {
    let show = |span: Span| Shower { core, info, parts: 0 }.passed(ty, span.bytes(core));
    Span::locate(core, address, ty.size).map_or_else(|| format!("<at {address:#010x}>"), show)
}

struct Shower<'a> {
    core: &'a Core,
    info: &'a DebugInfo,
    parts: usize,
}

fn number(bytes: &[u8]) -> u128 {
    bytes.iter().take(16).rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}

fn extend(raw: u128, width: u32, signed: bool) -> i128 {
    let unused = 128 - width.clamp(1, 128);
    if signed { (raw << unused) as i128 >> unused } else { (raw << unused >> unused) as i128 }
}

impl Shower<'_> {
    fn passed(&mut self, ty: Passed, bytes: &[u8]) -> String {
        let raw = number(bytes);
        match (ty.class, ty.id) {
            (Class::Unknown, _) => format!("{:#x}", raw as u32),
            (_, Some(id)) => self.value(id, bytes, None),
            (Class::Integer { signed }, _) => extend(raw, ty.size * 8, signed).to_string(),
            (Class::Float, _) => F32::from_bits(raw as u32).to_string(),
            (Class::Double, _) => format!("{:?}", f64::from_bits(raw as u64)),
            _ => format!("{:#010x}", raw as u32),
        }
    }

    fn value(&mut self, id: TypeId, bytes: &[u8], bits: Option<Bits>) -> String {
        let info = self.info;
        let size = info[id].size;
        let Bits { offset, width } = bits.unwrap_or(Bits { offset: 0, width: size.min(16) * 8 });
        let integer = |signed| extend(number(bytes) >> (offset % 128), width, signed);
        match &info[id].kind {
            TypeKind::Void => "none".into(),
            TypeKind::Bool if integer(false) <= 1 => (integer(false) == 1).to_string(),
            TypeKind::Int { signed } if size <= 8 => integer(*signed).to_string(),
            TypeKind::Enum { values } => {
                let is_it = |value: i64| [true, false].map(integer).contains(&value.into());
                let named = values.iter().find(|(_, value)| is_it(*value));
                named.map_or_else(|| integer(true).to_string(), |(name, _)| name.clone())
            }
            TypeKind::Float if size == 4 => F32::from_bits(integer(false) as u32).to_string(),
            TypeKind::Float if size == 8 => format!("{:?}", f64::from_bits(integer(false) as u64)),
            TypeKind::Pointer(target) => self.pointer(*target, integer(false) as u32),
            TypeKind::Array { element, count } => {
                let elements = bytes.chunks(info[*element].size.max(1) as usize);
                let show = |this: &mut Self, bytes| this.value(*element, bytes, None);
                format!("[{}]", self.list(elements.take(*count as usize), show))
            }
            TypeKind::Struct { fields, .. } => {
                let show = |this: &mut Self, field: &Field| {
                    let own = bytes.get(field.offset as usize..).unwrap_or_default();
                    let value = this.value(field.ty, own, field.bits);
                    if field.name.is_empty() { value } else { format!("{} = {value}", field.name) }
                };
                format!("{{{}}}", self.list(fields.iter(), show))
            }
            _ => format!("{:#x}", integer(false)),
        }
    }

    fn list<T>(
        &mut self,
        parts: impl Iterator<Item = T>,
        show: impl Fn(&mut Self, T) -> String,
    ) -> String {
        let mut shown = Vec::new();
        for part in parts {
            self.parts += 1;
            if self.parts > MOST_PARTS {
                shown.push("...".into());
                break;
            }
            shown.push(show(self, part));
        }
        shown.join(", ")
    }

    /// A `char *` has its text after it, if that is plain ASCII.
    fn pointer(&self, target: TypeId, address: u32) -> String {
        let is_string = address != 0 && self.info[target].name.as_deref() == Some("char");
        let bytes = read_string(self.core, address).take(if is_string { MOST_TEXT + 1 } else { 0 });
        let text: Vec<_> = bytes.collect();
        let is_plain = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        if text.is_empty() || !text.iter().all(is_plain) {
            return format!("{address:#010x}");
        }
        let (shown, rest) = text.split_at(text.len().min(MOST_TEXT));
        let more = if rest.is_empty() { "" } else { "..." };
        format!("{address:#010x} \"{}\"{more}", shown.escape_ascii())
    }
}
