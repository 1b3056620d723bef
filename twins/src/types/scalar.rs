//! What debug information says of a symbol, and its numbers as the types that hooks use.

use twinstep_formats::debug_info::{DebugInfo, Function, Global, TypeId, TypeKind};
use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::{F32, Ptr, Value};

use crate::program::image::{Image, Located};

/// `None` for anything but a number of up to eight bytes, or a pointer.
pub fn scalar_layout(info: &DebugInfo, ty: TypeId) -> Option<&'static Layout> {
    let is_signed = match &info[ty].kind {
        TypeKind::Pointer(_) => return Some(Ptr::<()>::LAYOUT),
        TypeKind::Bool if info[ty].size == 1 => {
            return Some(&Layout { size: 1, shape: Shape::Bool });
        }
        TypeKind::Float if info[ty].size == 4 => return Some(F32::LAYOUT),
        TypeKind::Float if info[ty].size == 8 => {
            return Some(&Layout { size: 8, shape: Shape::Double });
        }
        TypeKind::Int { signed } => *signed,
        TypeKind::Enum { values } => info[ty].size >= 4 || values.iter().any(|value| value.1 < 0),
        TypeKind::Bool => false,
        _ => return None,
    };
    let [unsigned, signed] = match info[ty].size {
        1 => [u8::LAYOUT, i8::LAYOUT],
        2 => [u16::LAYOUT, i16::LAYOUT],
        4 => [u32::LAYOUT, i32::LAYOUT],
        8 => [u64::LAYOUT, i64::LAYOUT],
        _ => return None,
    };
    Some(if is_signed { signed } else { unsigned })
}

impl Image {
    pub fn described_function(&self, function: &Located) -> Option<&Function> {
        let all = self.debug_info().functions.iter();
        let here = all.filter(|it| it.address == function.symbol.address);
        here.max_by_key(|it| {
            self.likeness(function, it.overlay, &it.name, it.linkage_name.as_deref())
        })
    }

    pub fn described_global(&self, global: &Located) -> Option<&Global> {
        let here =
            self.debug_info().globals.iter().filter(|it| it.address == global.symbol.address);
        here.max_by_key(|it| {
            self.likeness(global, it.overlay, &it.name, it.linkage_name.as_deref())
        })
    }

    /// Overlays share addresses, so several things may be described at one.
    fn likeness(
        &self,
        found: &Located,
        overlay: Option<u32>,
        name: &str,
        linkage: Option<&str>,
    ) -> (bool, bool) {
        let own = found.overlay.map(|index| self.overlays()[index].header.id);
        (found.symbol.name.starts_with(linkage.unwrap_or(name)), overlay == own)
    }
}
