//! What a pointer points to, by how the code uses it, for where no debug information says.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Writer;
use super::names::camel_case;
use super::types::Ty;
use crate::ir::{Callee, Function, Op, Value};
use crate::shape::address::Address;
use crate::shape::schedule::address_count;

/// An inferred view has no field beyond this.
const LARGEST_VIEW: i32 = 0x4000;

#[derive(Clone, Default)]
struct Uses {
    /// Each load and store through it: the offset and the type.
    accesses: Vec<(i32, Ty)>,
    /// It is indexed or stepped, as an array is.
    is_array: bool,
    /// The pointer that a callee takes it as.
    passed_as: Option<Ty>,
}

#[derive(Default)]
pub struct Usage(FxHashMap<Value, Uses>);

impl Usage {
    pub fn of(writer: &Writer, unit: usize, f: &Function) -> Self {
        let (mut usage, overlay) = (Self::default(), writer.program.units[unit].function.overlay);
        let base = |value: Value| {
            let address = Address::whole(f, value);
            let mut plain = address.terms.iter().filter(|it| it.1 == 1).map(|it| it.0);
            // Of two plain terms, a parameter or a loaded word is more often the pointer than a counter is.
            let term = plain
                .clone()
                .find(|&it| matches!(f[it].op, Op::Entry(_) | Op::Load(_) | Op::Call(_)))
                .or(plain.next());
            let is_own = !address.is_in_frame && !writer.is_address(address.offset as u32, overlay);
            term.filter(|_| is_own).map(|term| (term, address.offset, address.terms.len() > 1))
        };
        for (_, value) in f.effects() {
            let node = &f[value];
            if let (Op::Load(access) | Op::Store(access), Some((term, offset, is_indexed))) =
                (node.op, node.args.first().and_then(|&it| base(it)))
            {
                let uses = usage.0.entry(term).or_default();
                let ty = Ty::in_memory(access, node.args.get(1).map_or(node.ty, |&it| f[it].ty));
                uses.accesses.push((offset, ty));
                uses.is_array |= is_indexed || access.is_unaligned || access.is_volatile;
            } else if let Op::Ask(_) = node.op {
                for (term, offset, _) in
                    node.args[..address_count(node.op)].iter().filter_map(|&it| base(it))
                {
                    usage.0.entry(term).or_default().accesses.push((offset, Ty::U8));
                }
            } else if let Some(Callee::Known(callee)) = f.site_of(value).map(|site| site.callee) {
                let parameters = writer.functions[callee].parameters.iter().flatten();
                for (&argument, ty) in
                    node.args.iter().zip(parameters).filter(|(_, ty)| ty.pointee().is_some())
                {
                    // A part of an object in the frame says what that holds.
                    let whole = base(argument)
                        .map(|it| it.0)
                        .filter(|&it| f.aligned_in_frame(it).is_some());
                    usage
                        .0
                        .entry(whole.unwrap_or(argument))
                        .or_default()
                        .passed_as
                        .get_or_insert_with(|| ty.clone());
                }
            }
        }
        for id in f.dominators().order.into_iter().rev() {
            for &phi in &f.blocks[id].phis {
                let Some(uses) = usage.0.get(&phi).cloned() else { continue };
                for term in f[phi]
                    .args
                    .iter()
                    .filter_map(|&it| base(it))
                    .map(|it| it.0)
                    .filter(|&it| it != phi)
                {
                    let own = usage.0.entry(term).or_default();
                    own.accesses.extend(
                        uses.accesses
                            .iter()
                            .take(1)
                            .map(|(_, ty)| (0, ty.clone()))
                            .filter(|_| own.accesses.is_empty())
                            .collect::<Vec<_>>(),
                    );
                    own.passed_as = own.passed_as.take().or(uses.passed_as.clone());
                }
            }
        }
        usage
    }

    pub fn is_pointer(&self, values: &[Value]) -> bool {
        values.iter().filter_map(|value| self.0.get(value)).any(|uses| !uses.is_array)
    }

    /// Each load and store through these values, unless they are indexed.
    pub fn fields(&self, values: &[Value]) -> Vec<(i32, Ty)> {
        let all = values.iter().filter_map(|value| self.0.get(value)).filter(|uses| !uses.is_array);
        all.flat_map(|uses| uses.accesses.clone()).collect()
    }

    pub fn passed_as(&self, values: &[Value]) -> Option<Ty> {
        values.iter().find_map(|value| self.0.get(value)?.passed_as.clone())
    }

    /// The pointer that holds these values, if the code uses any as one. With `view_name`, a struct is
    /// made for one that is used at several offsets.
    pub fn pointer(
        &self,
        writer: &mut Writer,
        values: &[Value],
        view_name: Option<&str>,
    ) -> Option<Ty> {
        let all: Vec<_> = values.iter().filter_map(|value| self.0.get(value)).collect();
        let accesses: Vec<_> = all.iter().flat_map(|uses| &uses.accesses).collect();
        let passed_as = self.passed_as(values);
        let is_described = |ty: &&Ty| matches!(ty.pointee(), Some(Ty::Struct(index)) if !writer.types.structs[*index].is_inferred);
        if accesses.is_empty() || passed_as.as_ref().as_ref().is_some_and(is_described) {
            return passed_as;
        }
        let (mut fields, mut end) = (BTreeMap::new(), 0);
        for (offset, ty) in &accesses {
            fields.entry(*offset).or_insert_with(|| ty.clone());
        }
        fields.retain(|&offset, ty| {
            let bytes = ty.scalar_bytes().map_or(16, i32::from);
            let is_kept =
                (end..LARGEST_VIEW).contains(&offset) && offset % bytes == 0 && bytes <= 4;
            end = if is_kept { offset + bytes } else { end };
            is_kept
        });
        let first = &accesses[0].1;
        let is_uniform =
            accesses.iter().all(|(_, ty)| ty == first) && (*first != Ty::I32 || fields.len() < 2);
        // A view is lent whole, so it is made only where its alignment is that of each access.
        let has_overlaps = accesses.iter().any(|(offset, ty)| {
            fields.get(offset).is_some_and(|it| it.scalar_bytes() > ty.scalar_bytes())
        });
        let is_struct = !is_uniform
            && !has_overlaps
            && fields.len() > 1
            && all.iter().all(|uses| !uses.is_array);
        let pointee = match view_name.filter(|_| is_struct) {
            Some(name) => {
                let name = writer.items.reserve(&camel_case(name));
                writer.types.infer(
                    name,
                    fields.into_iter().map(|(offset, ty)| (offset as u32, ty)).collect(),
                )
            }
            None => first.clone(),
        };
        Some(pointee.pointer_to())
    }
}
