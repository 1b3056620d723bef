//! Collects types that refer to one another in any order, then resolves and checks them.

use rustc_hash::FxHashMap;

use super::lines::LineTable;
use super::{DebugInfo, Field, Function, Global, Type, TypeId, TypeKind};
use crate::{demangle, limits};

/// The error completes "the debug information ...".
pub(super) type Reading<T = ()> = Result<T, String>;

const POINTER_BYTES: u32 = 4;

/// What names a type in the file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// An offset in `.debug`.
    Dwarf1(u32),
    Fundamental(u16),
    /// An offset in `.debug_info`.
    Dwarf(u64),
    /// A source or header file of a unit, and the type's number in it.
    Stabs(u32, i32),
    PointerTo(TypeId),
    /// A type that is never described.
    Unknown,
}

pub(super) struct Builder {
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub lines: LineTable,
    types: Vec<Type>,
    ids: FxHashMap<Key, TypeId>,
    aliases: FxHashMap<TypeId, TypeId>,
    typedefs: Vec<(String, TypeId)>,
    items: usize,
}

impl Builder {
    pub fn new() -> Self {
        Self {
            globals: Vec::new(),
            functions: Vec::new(),
            lines: LineTable::default(),
            types: vec![Type { name: Some("void".into()), size: 0, kind: TypeKind::Void }],
            ids: FxHashMap::default(),
            aliases: FxHashMap::default(),
            typedefs: Vec::new(),
            items: 0,
        }
    }

    /// Counts an entry that has been read, and a share for the name that it may copy.
    pub fn count(&mut self, name_bytes: usize) -> Reading {
        self.items += 1 + name_bytes / 64;
        if self.items + self.types.len() > limits::DEBUG_ITEMS {
            return Err(format!("has more entries than the limit of {}", limits::DEBUG_ITEMS));
        }
        Ok(())
    }

    /// The type that `key` names, opaque until it is defined.
    pub fn id(&mut self, key: Key) -> TypeId {
        self.id_or(key, Type::default)
    }

    pub fn id_or(&mut self, key: Key, make: impl FnOnce() -> Type) -> TypeId {
        *self.ids.entry(key).or_insert_with(|| {
            self.types.push(make());
            TypeId(self.types.len() as u32 - 1)
        })
    }

    pub fn define(&mut self, key: Key, ty: Type) -> TypeId {
        let id = self.id(key);
        self.types[id.0 as usize] = ty;
        id
    }

    pub fn alias(&mut self, key: Key, name: Option<String>, target: TypeId) {
        let id = self.id(key);
        self.aliases.insert(id, target);
        self.typedefs.extend(name.map(|name| (name, target)));
    }

    pub fn pointer_to(&mut self, target: TypeId) -> TypeId {
        let kind = TypeKind::Pointer(target);
        self.id_or(Key::PointerTo(target), || Type { name: None, size: POINTER_BYTES, kind })
    }

    /// `counts` runs from the outermost dimension.
    pub fn define_array(&mut self, key: Key, mut element: TypeId, counts: &[u32]) {
        let array =
            |element, count| Type { kind: TypeKind::Array { element, count }, ..Type::default() };
        for &count in counts.iter().skip(1).rev() {
            self.types.push(array(element, count));
            element = TypeId(self.types.len() as u32 - 1);
        }
        self.define(key, array(element, counts.first().copied().unwrap_or(0)));
    }

    pub fn get_mut(&mut self, id: TypeId) -> &mut Type {
        &mut self.types[id.0 as usize]
    }

    /// Gives `id` a typedef's name.
    pub fn name(&mut self, name: String, id: TypeId) {
        self.typedefs.push((name, id));
    }

    pub fn kind_mut(&mut self, id: TypeId) -> &mut TypeKind {
        &mut self.types[id.0 as usize].kind
    }

    pub fn make_variadic(&mut self, id: TypeId) {
        if let TypeKind::Function { is_variadic, .. } = self.kind_mut(id) {
            *is_variadic = true;
        }
    }

    pub fn add_field(&mut self, owner: TypeId, field: Field) {
        if let TypeKind::Struct { fields, .. } = self.kind_mut(owner) {
            fields.push(field);
        }
    }

    /// For compilers that call every union a class.
    pub fn find_unions(&mut self) {
        for ty in &mut self.types {
            if let TypeKind::Struct { fields, is_union } = &mut ty.kind {
                let whole = fields.iter().filter(|field| field.bits.is_none() && !field.is_base);
                *is_union |= whole.count() > 1 && fields.iter().all(|field| field.offset == 0);
            }
        }
    }

    pub fn finish(mut self) -> Reading<DebugInfo> {
        self.count(0)?;
        let mut by_name = self.name_definitions();
        let resolved = (0..self.types.len() as u32).map(|id| self.resolve(TypeId(id)));
        let resolved = resolved.collect::<Reading<Vec<_>>>()?;
        let resolve = |id: &mut TypeId| *id = resolved[id.0 as usize];
        for ty in &mut self.types {
            match &mut ty.kind {
                TypeKind::Pointer(id) | TypeKind::Array { element: id, .. } => resolve(id),
                TypeKind::Struct { fields, .. } => {
                    fields.iter_mut().map(|field| &mut field.ty).for_each(resolve);
                }
                TypeKind::Function { parameters, result, .. } => {
                    parameters.iter_mut().chain([result]).for_each(resolve);
                }
                _ => {}
            }
        }
        self.globals.iter_mut().for_each(|global| resolve(&mut global.ty));
        for function in &mut self.functions {
            let parameters = function.parameters.iter_mut().map(|parameter| &mut parameter.ty);
            let locals = function.locals.iter_mut().map(|local| &mut local.ty);
            parameters.chain(locals).chain([&mut function.result]).for_each(resolve);
            function.is_variadic |= function.linkage_name.as_deref().is_some_and(ends_in_ellipsis);
        }
        // An anonymous type takes the name of its own typedef before that of a typedef's typedef.
        let direct = self.typedefs.iter().filter(|(_, id)| !self.aliases.contains_key(id));
        for (name, id) in direct.chain(&self.typedefs) {
            let ty = &mut self.types[resolved[id.0 as usize].0 as usize];
            if is_tagged(ty) {
                ty.name.get_or_insert_with(|| name.clone());
            }
        }
        self.lines.sort();
        for (name, mut id) in self.typedefs {
            resolve(&mut id);
            by_name.entry(name).or_insert(id);
        }
        for by_value in [true, false] {
            let mut depths = vec![0; self.types.len()];
            for id in 0..self.types.len() {
                measure(&mut self.types, &mut depths, id, by_value, 0)?;
            }
        }
        Ok(DebugInfo {
            types: self.types,
            globals: self.globals,
            functions: self.functions,
            unread: 0,
            by_name,
            lines: self.lines,
        })
    }

    /// Finds each name's first definition, and sends mere declarations there.
    fn name_definitions(&mut self) -> FxHashMap<String, TypeId> {
        let named = || {
            let tagged = (0..).map(TypeId).zip(&self.types).filter(|(_, ty)| is_tagged(ty));
            tagged.filter_map(|(id, ty)| Some((id, ty.name.as_ref()?, ty.size)))
        };
        let mut by_name = FxHashMap::default();
        for (id, name, size) in named() {
            if size > 0 && !by_name.contains_key(name) {
                by_name.insert(name.clone(), id);
            }
        }
        for (id, name, _) in named().filter(|&(_, _, size)| size == 0) {
            self.aliases.extend(by_name.get(name).map(|&definition| (id, definition)));
        }
        by_name
    }

    pub fn resolve(&self, id: TypeId) -> Reading<TypeId> {
        std::iter::successors(Some(id), |id| self.aliases.get(id).copied())
            .take(limits::TYPE_DEPTH)
            .find(|id| !self.aliases.contains_key(id))
            .ok_or_else(too_deep)
    }
}

/// Linkers leave these addresses on what they have dropped.
pub(super) fn is_linked(address: u32) -> bool {
    address != 0 && address != u32::MAX
}

/// `...` is mangled as `e` by Metrowerks and GCC 2, and as `z` by later compilers.
fn ends_in_ellipsis(linkage_name: &str) -> bool {
    linkage_name.ends_with(['e', 'z'])
        && demangle(linkage_name).is_some_and(|it| it.trim_end_matches(" const").ends_with("...)"))
}

fn is_tagged(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Struct { .. } | TypeKind::Enum { .. })
}

fn too_deep() -> String {
    format!("has a type that holds itself, or nests deeper than {}", limits::TYPE_DEPTH)
}

/// Checks how deep a type goes, either through what it holds or through how it is spelled, and
/// gives arrays their sizes on the way back. `depths` is 0 for a type not yet measured.
fn measure(
    types: &mut [Type],
    depths: &mut [usize],
    id: usize,
    by_value: bool,
    above: usize,
) -> Reading<usize> {
    let part = |types: &[Type], n: usize| match &types[id].kind {
        TypeKind::Array { element, .. } if n == 0 => Some(*element),
        TypeKind::Struct { fields, .. } if by_value => fields.get(n).map(|field| field.ty),
        TypeKind::Pointer(target) if !by_value && n == 0 => Some(*target),
        TypeKind::Function { parameters, result, .. } if !by_value => {
            parameters.iter().chain([result]).nth(n).copied()
        }
        _ => None,
    };
    if above + depths[id] > limits::TYPE_DEPTH {
        return Err(too_deep());
    }
    if depths[id] == 0 {
        let (mut deepest, mut n) = (0, 0);
        while let Some(part) = part(types, n) {
            deepest = measure(types, depths, part.0 as usize, by_value, above + 1)?.max(deepest);
            n += 1;
        }
        if let TypeKind::Array { element, count } = types[id].kind {
            types[id].size = types[element.0 as usize].size.saturating_mul(count);
        }
        depths[id] = deepest + 1;
    }
    Ok(depths[id])
}
