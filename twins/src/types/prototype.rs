//! What a function takes and returns, by its debug information or its C++ name, and where the
//! calling convention puts each of those.

use twinstep_formats::debug_info::{Function, TypeId, TypeKind};
use twinstep_formats::{DebugInfo, demangle, plain_name};

use crate::abi::{A0, Abi, RESULT_SLOTS, Slot};
use crate::program::image::{Image, Located};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Void,
    Integer {
        signed: bool,
    },
    Float,
    /// The EE has no doubles, so they travel as integers.
    Double,
    Pointer,
    Aggregate,
    /// An enum or a struct of which only the name is known.
    Unknown,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passed {
    pub class: Class,
    pub size: u32,
    /// `None` where only a C++ name tells of it.
    pub id: Option<TypeId>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// For one that has no name, its number: `#2`.
    pub name: String,
    pub ty: Passed,
}

#[derive(Clone, Debug)]
pub struct Prototype {
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    pub certainty: Certainty,
    /// A C++ name does not tell it.
    pub result: Option<Passed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Whole,
    /// A method's name does not say whether it is static. The first parameter is `this`, if any is.
    MayLackThis,
    /// Parameters may be missing anywhere, as in Metrowerks' C.
    MayHaveMore,
}

/// Where one argument or result travels.
#[derive(Clone, Debug)]
pub struct Carriage {
    pub slots: Vec<Slot>,
    /// The one slot holds the value's address.
    pub by_address: bool,
}

const WORD: Passed = Passed { class: Class::Pointer, size: 4, id: None };

impl Passed {
    fn described(info: &DebugInfo, id: TypeId) -> Self {
        let size = info[id].size;
        let class = match info[id].kind {
            TypeKind::Void => Class::Void,
            TypeKind::Int { signed } => Class::Integer { signed },
            TypeKind::Bool => Class::Integer { signed: false },
            TypeKind::Enum { .. } => Class::Integer { signed: true },
            TypeKind::Float if size == 4 => Class::Float,
            TypeKind::Float if size == 8 => Class::Double,
            TypeKind::Pointer(_) => Class::Pointer,
            _ if size == 0 => Class::Unknown,
            _ => Class::Aggregate,
        };
        Self { class, size, id: Some(id) }
    }

    /// From a type as a demangler writes it.
    fn spelled(text: &str, abi: Abi) -> Self {
        let words: Vec<_> = text.split(' ').filter(|word| *word != "const").collect();
        let integer = Class::Integer { signed: !words.contains(&"unsigned") };
        let bare = words.iter().filter(|word| !matches!(**word, "signed" | "unsigned"));
        let (class, size) = match bare.copied().collect::<Vec<_>>()[..] {
            [.., last] if last.ends_with(['*', '&', ')', ']']) => (Class::Pointer, 4),
            ["float"] => (Class::Float, 4),
            ["double"] => (Class::Double, 8),
            ["bool"] => (Class::Integer { signed: false }, 1),
            ["char"] => (integer, 1),
            ["short"] => (integer, 2),
            ["long"] if abi == Abi::N32 => (integer, 4),
            [] | ["int"] => (integer, 4),
            ["long"] | ["long", "long"] => (integer, 8),
            _ => (Class::Unknown, 0),
        };
        Self { class, size, id: None }
    }

    /// The number of floats in a struct that has nothing else, and no padding.
    fn floats(self, info: &DebugInfo) -> Option<usize> {
        let TypeKind::Struct { fields, is_union: false } = &info[self.id?].kind else {
            return None;
        };
        let all_floats = fields.iter().all(|field| info[field.ty].kind == TypeKind::Float);
        (all_floats && self.size as usize == 4 * fields.len()).then_some(fields.len())
    }

    fn is_in_float_register(self, info: &DebugInfo, abi: Abi) -> bool {
        let wraps_float = || {
            let mut inner = std::iter::successors(self.id, |&id| match &info[id].kind {
                TypeKind::Struct { fields, is_union: false } => Some(fields.first()?.ty),
                TypeKind::Array { element, .. } => Some(*element),
                _ => None,
            });
            inner.any(|id| info[id].kind == TypeKind::Float)
        };
        self.class == Class::Float || abi == Abi::Eabi && self.size == 4 && wraps_float()
    }
}

impl Prototype {
    pub fn of(image: &Image, function: &Located) -> Option<Self> {
        // A clone such as `draw.constprop.0` has the source's parameters described, and takes others.
        if function.symbol.name.contains('.') {
            return None;
        }
        let (info, described) = (image.debug_info(), description(image, function));
        let linkage_name = described.and_then(|it| it.linkage_name.as_deref());
        let spelled = || Self::spelled(linkage_name.unwrap_or(&function.symbol.name), image.abi);
        let Some(described) = described else { return spelled() };
        let parameters = described.parameters.iter().enumerate().map(|(index, it)| Parameter {
            name: if it.name.is_empty() { format!("#{}", index + 1) } else { it.name.clone() },
            ty: Passed::described(info, it.ty),
        });
        let mut prototype = Self {
            parameters: parameters.collect(),
            is_variadic: described.is_variadic,
            certainty: Certainty::Whole,
            result: Some(Passed::described(info, described.result)),
        };
        if described.may_lack_parameters && spelled().and_then(|it| prototype.fill(it)).is_none() {
            prototype.certainty = Certainty::MayHaveMore;
        }
        Some(prototype)
    }

    fn spelled(linkage_name: &str, abi: Abi) -> Option<Self> {
        let (whole, name) = (demangle(linkage_name)?, plain_name(linkage_name));
        let list = whole.strip_prefix(&name)?.trim_end_matches(" const");
        let mut depth = 0;
        let ends_type = |c| {
            depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
            c == ',' && depth == 0
        };
        let list = list.strip_prefix('(')?.strip_suffix(')')?.split(ends_type).map(str::trim);
        let mut types: Vec<_> = list.filter(|text| !matches!(*text, "" | "void")).collect();
        let is_variadic = types.pop_if(|last| *last == "...").is_some();
        let this = name.contains("::").then(|| Parameter { name: "this".into(), ty: WORD });
        let certainty = if this.is_some() { Certainty::MayLackThis } else { Certainty::Whole };
        let others = (1..).zip(types).map(|(number, text)| Parameter {
            name: format!("#{number}"),
            ty: Passed::spelled(text, abi),
        });
        let parameters = this.into_iter().chain(others).collect();
        Some(Self { parameters, is_variadic, certainty, result: None })
    }

    /// Takes the parameters that the debug information leaves out from the function's C++ name. A
    /// described parameter that could be any of several is not placed.
    fn fill(&mut self, spelled: Self) -> Option<()> {
        let mut all = spelled.parameters;
        let has_this = self.parameters.first().is_some_and(|first| first.name == "this");
        if spelled.certainty == Certainty::MayLackThis && !has_this {
            all.remove(0);
        }
        let fits = |at: usize, known: &Parameter| match (all[at].ty.class, known.ty.class) {
            (Class::Unknown, class) => matches!(class, Class::Integer { .. } | Class::Aggregate),
            (Class::Integer { .. }, Class::Integer { .. }) => true,
            (spelled, described) => spelled == described,
        };
        let [mut forwards, mut backwards] = [0..all.len(), 0..all.len()];
        let earliest = self.parameters.iter().map(|known| forwards.find(|&at| fits(at, known)));
        let earliest: Vec<_> = earliest.collect::<Option<_>>()?;
        let latest = self.parameters.iter().rev().map(|it| backwards.rfind(|&at| fits(at, it)));
        let latest: Vec<_> = latest.collect::<Option<_>>()?;
        for ((known, first), last) in
            self.parameters.drain(..).zip(earliest).zip(latest.iter().rev())
        {
            if first == *last || known.name == "this" {
                all[first] = known;
            }
        }
        self.parameters = all;
        Some(())
    }

    /// Where the result comes back. One in memory is at the address that a0 had on entry.
    pub fn result_carriage(&self, info: &DebugInfo, abi: Abi) -> Option<Carriage> {
        let result = self.result.filter(|it| it.class != Class::Unknown)?;
        let (integers, floats) = RESULT_SLOTS.split_at(2);
        let slots = match result.floats(info) {
            _ if result.size > 16 => &[Slot::Gpr(A0)],
            _ if result.is_in_float_register(info, abi) => &floats[..1],
            Some(count @ 1..=2) if abi == Abi::N32 => &floats[..count],
            _ if abi == Abi::Eabi && result.class != Class::Aggregate => &integers[..1],
            _ => &integers[..result.size.div_ceil(8) as usize],
        };
        Some(Carriage { slots: slots.into(), by_address: result.size > 16 })
    }

    /// Where each parameter travels, and then each of `extra` words in the place of `...`.
    pub fn carriages(&self, info: &DebugInfo, abi: Abi, extra: usize) -> Vec<Carriage> {
        let mut free = abi.slots();
        if self.result.is_some_and(|result| result.size > 16) {
            free.next(false);
        }
        let types = self.parameters.iter().map(|parameter| parameter.ty);
        let carry = |ty: Passed| {
            let by_address = abi == Abi::Eabi && ty.class == Class::Aggregate && ty.size > 8;
            let words = if abi == Abi::N32 { ty.size.div_ceil(8).clamp(1, 1024) } else { 1 };
            if words > 1 && ty.id.is_some_and(|id| is_quadword_aligned(info, id, &mut 1000)) {
                free.align_to_quadword();
            }
            let is_float = ty.is_in_float_register(info, abi);
            Carriage { slots: (0..words).map(|_| free.next(is_float)).collect(), by_address }
        };
        types.chain(std::iter::repeat_n(WORD, extra)).map(carry).collect()
    }
}

fn description<'a>(image: &'a Image, function: &Located) -> Option<&'a Function> {
    let overlay = function.overlay.map(|at| image.overlays()[at].header.id);
    let (address, name) = (function.symbol.address, &function.symbol.name);
    let mut here = image.debug_info().functions.iter().filter(|it| it.address == address);
    // Only Metrowerks says which overlay a function is in.
    here.find(|it| match (it.overlay, overlay) {
        (Some(own), _) => Some(own) == overlay,
        (None, Some(_)) => it.linkage_name.as_ref().unwrap_or(&it.name) == name,
        (None, None) => true,
    })
}

/// Whether it holds a 128-bit number, among its first `budget` parts.
fn is_quadword_aligned(info: &DebugInfo, id: TypeId, budget: &mut u32) -> bool {
    *budget = budget.saturating_sub(1);
    match &info[id].kind {
        _ if *budget == 0 => false,
        TypeKind::Array { element, .. } => is_quadword_aligned(info, *element, budget),
        TypeKind::Struct { fields, .. } => {
            fields.iter().any(|field| is_quadword_aligned(info, field.ty, budget))
        }
        _ => info[id].size == 16,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(prototype: &Prototype) -> Vec<String> {
        let line = |it: &Parameter| format!("{} {:?} {}", it.name, it.ty.class, it.ty.size);
        prototype.parameters.iter().map(line).collect()
    }

    #[test]
    fn a_cpp_name_gives_the_parameters() {
        let spelled = |name| Prototype::spelled(name, Abi::Eabi).unwrap();
        let expected = ["#1 Pointer 4", "#2 Float 4", "#3 Integer { signed: false } 2"];
        for name in ["ccSetDirc__FPffUs", "_Z9ccSetDircPfft"] {
            assert_eq!(outline(&spelled(name)), expected);
        }
        let method = spelled("Print__5CLOUDFPFff_ve");
        assert_eq!(outline(&method), ["this Pointer 4", "#1 Pointer 4"]);
        assert_eq!((method.is_variadic, method.certainty), (true, Certainty::MayLackThis));
        assert!(spelled("ccRand__Fv").parameters.is_empty());
    }

    #[test]
    fn what_metrowerks_leaves_out_comes_from_the_name() {
        let known = |name: &str, text| Parameter {
            name: name.into(),
            ty: Passed::spelled(text, Abi::Eabi),
        };
        let parameters = vec![known("this", "A*"), known("by", "float"), known("either", "int")];
        let (is_variadic, certainty, result) = (false, Certainty::Whole, None);
        let mut prototype = Prototype { parameters, is_variadic, certainty, result };
        prototype.fill(Prototype::spelled("Move__5CLOUDFPcfii", Abi::Eabi).unwrap()).unwrap();
        let names: Vec<_> = prototype.parameters.iter().map(|it| &*it.name).collect();
        assert_eq!(names, ["this", "#1", "by", "#3", "#4"]);
    }
}
