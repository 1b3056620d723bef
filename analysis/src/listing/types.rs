//! Looking up debug information by address, and naming the part of a value at an offset.

use std::collections::BTreeMap;
use std::fmt::Write;

use twinstep_ee::decode::Instruction;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{Function, Global, TypeId, TypeKind};

use crate::code::width;

/// An overlay's id, and an address there.
type Key = (Option<u32>, u32);

pub struct Types<'a> {
    pub info: &'a DebugInfo,
    functions: BTreeMap<Key, &'a Function>,
    globals: BTreeMap<Key, &'a Global>,
}

/// A field or an element, however deep.
pub struct Part {
    pub path: String,
    pub ty: TypeId,
}

impl<'a> Types<'a> {
    pub fn new(info: &'a DebugInfo) -> Self {
        let functions = info.functions.iter().map(|it| ((it.overlay, it.address), it));
        let globals = info.globals.iter().map(|it| ((it.overlay, it.address), it));
        Self { info, functions: functions.collect(), globals: globals.collect() }
    }

    pub fn function(&self, address: u32, overlay: Option<u32>) -> Option<&'a Function> {
        [overlay, None].iter().find_map(|&overlay| self.functions.get(&(overlay, address)).copied())
    }

    /// The global that `address` is in, and the offset there.
    pub fn global(&self, address: u32, overlay: Option<u32>) -> Option<(&'a Global, u32)> {
        [overlay, None].into_iter().find_map(|overlay| {
            let (_, &global) = self.globals.range((overlay, 0)..=(overlay, address)).next_back()?;
            let offset = address - global.address;
            (offset < self.info[global.ty].size).then_some((global, offset))
        })
    }

    /// `plw.player`. Without an instruction that accesses it, the largest part that starts there.
    pub fn global_part(
        &self,
        address: u32,
        overlay: Option<u32>,
        access: Option<Instruction>,
    ) -> Option<Part> {
        let (global, offset) = self.global(address, overlay)?;
        Some(self.part(global.name.clone(), global.ty, offset, access.map_or(u32::MAX, width)))
    }

    /// `CLOUD.pos.z`, for an access at `offset` from a pointer to `ty`. The path is empty unless `ty`
    /// is a struct.
    pub fn field(&self, ty: TypeId, offset: i32, access: Instruction) -> Option<Part> {
        let pointee = &self.info[ty];
        let offset = u32::try_from(offset).ok().filter(|&offset| offset < pointee.size)?;
        let part = self.part(pointee.name.clone().unwrap_or_default(), ty, offset, width(access));
        let is_struct = matches!(pointee.kind, TypeKind::Struct { .. });
        Some(if is_struct { part } else { Part { path: String::new(), ..part } })
    }

    /// Goes down to the first part that `width` bytes at `offset` cover whole.
    fn part(&self, mut path: String, mut ty: TypeId, mut offset: u32, width: u32) -> Part {
        loop {
            let size = self.info[ty].size;
            // A word that is a whole struct is still better known by its one field.
            if offset == 0 && size <= width && width > 4 {
                return Part { path, ty };
            }
            match &self.info[ty].kind {
                TypeKind::Array { element, .. } if self.info[*element].size > 0 => {
                    let stride = self.info[*element].size;
                    _ = write!(path, "[{}]", offset / stride);
                    (ty, offset) = (*element, offset % stride);
                }
                TypeKind::Struct { fields, .. } => {
                    let mut there = fields.iter().filter(|field| {
                        let size = field.bits.map_or(self.info[field.ty].size, |it| {
                            (it.offset + it.width).div_ceil(8)
                        });
                        offset.wrapping_sub(field.offset) < size
                    });
                    // Nothing tells which member of a union, or which of a byte's bit fields, is meant.
                    let Some(field) = there.next().filter(|_| there.next().is_none()) else {
                        break;
                    };
                    if !field.name.is_empty() {
                        _ = write!(path, ".{}", field.name);
                    }
                    (ty, offset) = (field.ty, offset - field.offset);
                }
                _ => break,
            }
        }
        if offset == 0 {
            return Part { path, ty };
        }
        Part { path: format!("{path}+{offset:#x}"), ty: TypeId::VOID }
    }
}
