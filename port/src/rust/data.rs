//! Names for the addresses that the code holds: its globals, strings, functions and devices.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use twinstep_analysis::Place;
use twinstep_ee::RAM_BYTES;
use twinstep_formats::SymbolKind;
use twinstep_formats::debug_info::TypeId;

use super::Writer;
use super::expr::{Expr, integer};
use super::names::{constant_case, for_comment};
use super::types::Ty;
use crate::whole::{Program, is_literal_label};

/// Below this, a number is seldom an address.
const LOWEST_ADDRESS: u32 = 0x8_0000;
const SEGMENT_MASK: u32 = 0x0fff_ffff;
const LONGEST_NAMED_TEXT: usize = 28;

/// What the program's symbols or debug information say is at an address.
#[derive(Clone)]
struct Described {
    name: String,
    size: u32,
    ty: Option<TypeId>,
}

#[derive(Default)]
pub struct Data {
    described: BTreeMap<Place, Described>,
    /// The constant that has been made for each address.
    constants: FxHashMap<Place, Expr>,
}

impl Data {
    pub fn of(program: &Program) -> Self {
        let (analysis, info) = (program.image.analysis(), program.image.debug_info());
        let mut described = BTreeMap::new();
        for overlay in analysis.program().modules() {
            let module = analysis.program().module(overlay);
            for symbol in module
                .symbols
                .iter()
                .rev()
                .filter(|it| it.kind != SymbolKind::Function && !is_literal_label(&it.name))
            {
                let (place, new) = (
                    Place { overlay, address: symbol.address },
                    Described { name: symbol.plain_name(), size: symbol.size, ty: None },
                );
                if described.get(&place).is_none_or(|old: &Described| old.size <= new.size)
                    && analysis.containing(place).is_none()
                {
                    described.insert(place, new);
                }
            }
            let id = program.overlay_id(overlay);
            for global in info.globals.iter().filter(|it| {
                module.covers(it.address) && (it.overlay == id || it.overlay.is_none())
            }) {
                let place = Place { overlay, address: global.address };
                // Without an overlay's id, only a symbol at the same place shows which overlay has it.
                if global.overlay == id
                    || described.get(&place).is_some_and(|it| it.name.contains(&global.name))
                {
                    let size =
                        info[global.ty].size.max(described.get(&place).map_or(0, |it| it.size));
                    described.insert(
                        place,
                        Described { name: global.name.clone(), size, ty: Some(global.ty) },
                    );
                }
            }
        }
        Self { described, constants: FxHashMap::default() }
    }
}

impl Writer<'_> {
    /// The place that code in `overlay` means by `address`, if the program or the console has one there.
    fn place_of(&self, address: u32, overlay: Option<usize>) -> Option<Place> {
        let analysis = self.program.image.analysis();
        let mut places = analysis.places(address, overlay);
        if places.len() > 1 {
            places.retain(|place| self.data.described.contains_key(place));
        }
        let is_fixed = matches!(address >> 24, 0x10..=0x12 | 0x70 | 0xb0..=0xb2)
            || !analysis.places(address, overlay).is_empty();
        let only = places.first().copied().filter(|_| places.len() == 1);
        only.or(is_fixed.then_some(Place { overlay: None, address }))
            .filter(|_| address >= LOWEST_ADDRESS)
    }

    pub(super) fn is_address(&self, address: u32, overlay: Option<usize>) -> bool {
        let is_mirror = matches!(address >> 28, 2 | 3) && address & SEGMENT_MASK < RAM_BYTES as u32;
        self.place_of(if is_mirror { address & SEGMENT_MASK } else { address }, overlay).is_some()
    }

    /// Whether a number that nothing uses as a pointer is surely one all the same.
    pub(super) fn is_surely_address(&self, address: u32, overlay: Option<usize>) -> bool {
        self.place_of(address, overlay).is_some_and(|place| {
            let is_start =
                self.data.described.contains_key(&place) || self.program.unit_at(place).is_some();
            address & 0xffff != 0
                && (is_start || self.text_at(place).is_some_and(|text| text.len() > 2))
        })
    }

    fn text_at(&self, place: Place) -> Option<&str> {
        let bytes =
            self.program.image.analysis().program().bytes_from(place.address, place.overlay)?;
        let text = &bytes[..bytes.iter().take(0x400).position(|&byte| byte == 0)?];
        let is_text = !text.is_empty()
            && text.iter().all(|byte| byte.is_ascii_graphic() || b" \t\n\r\x1b".contains(byte));
        str::from_utf8(text).ok().filter(|_| is_text)
    }

    /// A constant that points to the object which `address` is in, and the offset within that.
    /// `seen` is the type that the code takes it for, and `is_reached` whether it loads or stores there.
    pub(super) fn global(
        &mut self,
        address: u32,
        overlay: Option<usize>,
        seen: &Ty,
        is_reached: bool,
    ) -> (Expr, i32) {
        if let (segment @ (2 | 3), true) = (address >> 28, self.is_address(address, overlay)) {
            let (cached, offset) = self.global(address & SEGMENT_MASK, overlay, seen, is_reached);
            return (
                cached.method(
                    if segment == 2 { "uncached" } else { "accelerated" },
                    &[],
                    cached.ty.clone(),
                ),
                offset,
            );
        }
        let Some(place) = self.place_of(address, overlay) else {
            let number = Expr::atom(integer(address.into(), (4, false), false).0, Ty::U32);
            return (number.to(&seen.clone().pointer_to(), &self.types), 0);
        };
        if let Some(end) = self.end_of_array(place, seen).filter(|_| !is_reached) {
            return end;
        }
        let before = self.data.described.range(..=place).next_back();
        let around = before.filter(|(start, it)| {
            start.overlay == place.overlay && address - start.address < it.size.max(1)
        });
        let (start, described) =
            around.map_or((place, None), |(start, it)| (*start, Some(it.clone())));
        if !self.data.constants.contains_key(&start) {
            let constant = self.name_global(start, described, seen, is_reached);
            self.data.constants.insert(start, constant);
        }
        (self.data.constants[&start].clone(), (address - start.address) as i32)
    }

    /// An array of `element` that ends at `place`, as a loop's last pointer does, and its size.
    fn end_of_array(&mut self, place: Place, element: &Ty) -> Option<(Expr, i32)> {
        let (&start, before) = self.data.described.range(..place).next_back()?;
        let (name, ty, size) = (before.name.clone(), before.ty?, before.size);
        (start.overlay == place.overlay
            && place.address - start.address == size
            && matches!(element, Ty::Struct(_)))
        .then_some(())?;
        let next = self.data.described.get(&place).and_then(|it| Some((it.ty?, it.name.clone())));
        let has_elements = |ty: &Ty| matches!(ty, Ty::Array(own, _) if **own == *element);
        let next = next.map(|(ty, name)| self.types.described(ty, &name, &mut self.items));
        let is_end = has_elements(&self.types.described(ty, &name, &mut self.items))
            && next.is_none_or(|it| it != *element && !has_elements(&it));
        is_end.then(|| (self.global(start.address, start.overlay, element, true).0, size as i32))
    }

    fn name_global(
        &mut self,
        place: Place,
        described: Option<Described>,
        seen: &Ty,
        is_reached: bool,
    ) -> Expr {
        let text = self.text_at(place).filter(|_| !is_reached).map(String::from);
        let known = described
            .as_ref()
            .and_then(|it| Some(self.types.described(it.ty?, &it.name, &mut self.items)));
        let mut ty = known.filter(|ty| *ty != Ty::Unit).unwrap_or_else(|| seen.clone());
        let home = if described.is_some() { &self.module } else { "" };
        let (name, comment) = match (described, self.program.unit_at(place), text) {
            (Some(Described { name, .. }), ..) => (name, None),
            (_, Some(unit), _) => {
                ty = Ty::Unit;
                (format!("{} address", self.functions[unit].name), None)
            }
            (.., Some(text)) => {
                ty = if seen.as_int().is_some_and(|it| it.0 == 1) { ty } else { Ty::int(1, true) };
                (
                    format!("text {}", &text[..text.len().min(LONGEST_NAMED_TEXT)]),
                    Some(format!("/// `\"{}\"`\n", for_comment(&text))),
                )
            }
            _ if matches!(place.address >> 24, 0x10 | 0x12 | 0xb0 | 0xb2) => {
                (format!("io {:08x}", place.address), None)
            }
            _ => (format!("data {:08x}", place.address), None),
        };
        let (name, ty) = (self.items.reserve_in(home, &name, constant_case), ty.pointer_to());
        let address = format!("0x{:04x}_{:04x}", place.address >> 16, place.address & 0xffff);
        let code = format!(
            "{}pub const {name}: {} = Ptr::new({address});\n",
            comment.unwrap_or_default(),
            self.types.name(&ty)
        );
        self.items.add(&name, super::DATA_MODULE, code);
        Expr::atom(name, ty)
    }
}
