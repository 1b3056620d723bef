//! Calls, system calls, and the other things that a twin asks of its guest.

use super::body::Body;
use super::expr::{Expr, integer};
use super::place::Goal;
use super::types::Ty;
use crate::ir::{Callee, Service, Type, Value};
use crate::shape::address::Address;

impl Body<'_, '_> {
    pub(super) fn call(&mut self, value: Value, hint: Option<&Ty>) -> Expr {
        let (f, guest) = (self.f, Expr::atom("g", Ty::Unit).reaching_guest());
        let Some(site) = f.site_of(value) else { return guest };
        let (values, last) = f[value].args.split_at(site.inputs.len());
        let (name, result, arguments) = match site.callee {
            Callee::Known(unit) => {
                let (name, parameters, result) = self.writer.signature(unit);
                let mut arguments: Vec<_> = values
                    .iter()
                    .zip(&parameters)
                    .map(|(&it, ty)| self.typed(it, ty).inferred())
                    .collect();
                if self.writer.program.units[unit].signature.first_variable.is_some() {
                    let add = |list: Expr, &it: &Value| {
                        list.method("with", &[&self.in_register(it)], Ty::Unit)
                    };
                    arguments.push(
                        values[parameters.len()..]
                            .iter()
                            .fold(Expr::atom("VarArgs::new()", Ty::Unit), add),
                    );
                }
                (name, result, arguments)
            }
            Callee::Pointer => {
                let mut arguments: Vec<_> = values.iter().map(|&it| self.in_register(it)).collect();
                let result = hint.filter(|it| it.pointee().is_some() && f[value].ty == Type::I32);
                let result = result.map_or(Ty::of(f[value].ty), |_| Ty::Unit.pointer_to());
                for (argument, &value) in arguments.iter_mut().zip(values) {
                    let ty = if argument.ty.pointee().is_some() {
                        Ty::Unit.pointer_to()
                    } else {
                        Ty::of(f[value].ty)
                    };
                    *argument = self.typed(value, &ty).inferred();
                }
                let name = self.writer.pointer_signature(
                    &arguments.iter().map(|it| it.ty.clone()).collect::<Vec<_>>(),
                    &result,
                );
                arguments.insert(0, self.typed(last[0], &Ty::U32));
                (format!("{name}::at"), result, arguments)
            }
            Callee::Kernel => {
                let words: Vec<_> = values.iter().map(|&it| self.typed(it, &Ty::U32)).collect();
                let mut list = Expr::call("", &words.iter().collect::<Vec<_>>(), Ty::Unit);
                list.text.code = format!("&[{}]", &list.code()[1..list.code().len() - 1]);
                return Expr::call("g.syscall", &[&self.typed(last[0], &Ty::I32), &list], Ty::I32)
                    .reaching_guest();
            }
        };
        Expr::call(&name, &[&guest].into_iter().chain(&arguments).collect::<Vec<_>>(), result)
    }

    /// A value as a type that travels in the same register as it does.
    fn in_register(&mut self, value: Value) -> Expr {
        let own = self.f[value].ty;
        let mut natural = self.value(value, None);
        if self.f.as_constant(value).is_some() && own == Type::I64 {
            natural.text.code += "_i64";
        }
        let is_right = (natural.ty == Ty::Float) == (own == Type::Float);
        if is_right { natural } else { natural.to(&Ty::of(own), &self.writer.types) }
    }

    pub(super) fn ask(&mut self, value: Value, service: Service) -> Expr {
        let values = &self.f[value].args;
        let word = |this: &mut Self| vec![this.typed(values[0], &Ty::U32)];
        let (method, fixed, mut arguments, result) = match service {
            Service::Get(register) | Service::Set(register) => {
                let (bank, ty) = match register {
                    _ if register.is_float() => ("fpr", Ty::Float),
                    _ if register.is_vector() => ("vf", Ty::Vector),
                    _ => ("gpr", Ty::U128),
                };
                self.has_raw_registers |= !register.is_vector();
                let arguments: Vec<_> = values.iter().map(|&it| self.typed(it, &ty)).collect();
                let method = if arguments.is_empty() { bank.into() } else { format!("set_{bank}") };
                (method, register.number().to_string(), arguments, ty)
            }
            Service::Cop0(number, 0) => ("cop0".into(), number.to_string(), Vec::new(), Ty::U32),
            Service::SetCop0(number, 0) => {
                ("set_cop0".into(), number.to_string(), word(self), Ty::Unit)
            }
            Service::Cop0(number, select) => {
                ("cop0_at".into(), format!("{number}, {select}"), Vec::new(), Ty::U32)
            }
            Service::SetCop0(number, select) => {
                ("set_cop0_at".into(), format!("{number}, {select}"), word(self), Ty::Unit)
            }
            Service::Tlb(operation) => {
                ("tlb".into(), format!("Tlb::{operation:?}"), Vec::new(), Ty::Unit)
            }
            Service::EnableInterrupts(enable) => {
                ("enable_interrupts".into(), enable.to_string(), Vec::new(), Ty::Bool)
            }
            Service::DmaCondition => ("dma_condition".into(), String::new(), Vec::new(), Ty::Bool),
            Service::Vu1Status => ("vu1_status".into(), String::new(), Vec::new(), Ty::U8),
            Service::Vu0Macro(word) => {
                let listing = twinstep_ee::disassemble(word, 0)
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ");
                (
                    "vu0_macro".into(),
                    format!("{} /* {listing} */", integer(word.into(), (8, false), true).0),
                    Vec::new(),
                    Ty::Unit,
                )
            }
            Service::Vu0Control(number) => {
                ("vu0_control".into(), number.to_string(), Vec::new(), Ty::U32)
            }
            Service::SetVu0Control(number) => {
                ("set_vu0_control".into(), number.to_string(), word(self), Ty::Unit)
            }
            Service::PopFrame => ("pop_frame".into(), String::new(), Vec::new(), Ty::Unit),
            Service::SetStackPointer => {
                let natural = self.value(values[0], Some(&Ty::U8.pointer_to()));
                let pointer = if natural.ty.pointee().is_some() {
                    natural
                } else {
                    natural.to(&Ty::U8.pointer_to(), &self.writer.types)
                };
                ("set_stack_pointer".into(), String::new(), vec![pointer], Ty::Unit)
            }
            Service::Table => {
                let to = self.find(&Address::whole(self.f, values[0]), Goal::Point(None)).pointer();
                let word =
                    |&it: &Value| integer(self.f.as_constant(it).unwrap_or(0), (4, false), false).0;
                let words: Vec<_> = values[1..].iter().map(word).collect();
                let table = Expr::atom(format!("&[{}]", words.join(", ")), Ty::Unit);
                ("set_words".into(), String::new(), vec![to, table], Ty::Unit)
            }
            Service::Copy(bytes) | Service::Clear(bytes) => {
                let places = values
                    .iter()
                    .map(|&it| self.find(&Address::whole(self.f, it), Goal::Point(None)).pointer());
                let arguments =
                    places.chain([Self::literal(bytes.into(), &Ty::I32, true)]).collect();
                (
                    if values.len() == 1 { "clear" } else { "copy" }.into(),
                    String::new(),
                    arguments,
                    Ty::Unit,
                )
            }
        };
        if !fixed.is_empty() {
            arguments.insert(0, Expr::atom(fixed, Ty::Unit));
        }
        Expr::call(&format!("g.{method}"), &arguments.iter().collect::<Vec<_>>(), result)
            .reaching_guest()
    }
}
