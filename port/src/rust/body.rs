//! Writes one function.

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_formats::debug_info::Local;

use super::Writer;
use super::expr::Expr;
use super::frame::StackObject;
use super::layout::Layout;
use super::locals::{destinations, source_variables};
use super::names::Scope;
use super::types::Ty;
use super::usage::Usage;
use crate::ir::dominators::Dominators;
use crate::ir::{BlockId, Exit, Function, Op, Type, Value};
use crate::lift::Lifted;
use crate::shape::graph::{Graph, Node, Way};
use crate::shape::schedule::Schedule;
use crate::shape::tree::{Jump, Statement, Text, count};
use crate::shape::variables::{Copy, Variables};
use crate::shape::{DEFAULT_CASE, declare, nest};
use crate::whole::Unit;

pub struct Body<'w, 'a> {
    pub(super) writer: &'w mut Writer<'a>,
    index: usize,
    pub(super) unit: &'a Unit<'a>,
    pub(super) lifted: &'a Lifted,
    pub(super) f: &'a Function,
    pub(super) overlay: Option<usize>,
    schedule: Schedule,
    pub(super) variables: Variables,
    pub(super) source: FxHashMap<Value, &'a Local>,
    pub(super) usage: Usage,
    pub(super) destinations: FxHashMap<Value, (Value, usize)>,
    pub(super) scope: Scope,
    /// By variable, once it is settled.
    pub(super) names: Vec<Option<(String, Ty)>>,
    /// For each variable's name, what it would be if no other variable had that.
    pub(super) plain_names: FxHashMap<String, String>,
    pub(super) natural_types: FxHashMap<Value, Ty>,
    pub(super) stack_objects: Vec<StackObject>,
    pub(super) has_raw_registers: bool,
}

/// A function's text from its parameters on, and what its attribute needs.
pub struct Written {
    pub text: String,
    pub cycles: u32,
    pub has_states: bool,
    pub has_raw_registers: bool,
}

impl<'w, 'a> Body<'w, 'a> {
    pub fn write(writer: &'w mut Writer<'a>, index: usize, lifted: &'a Lifted) -> Written {
        let (unit, f) = (&writer.program.units[index], &lifted.function);
        let (dominators, source) = (f.dominators(), source_variables(f, unit.debug));
        let usage = Usage::of(writer, index, f);
        let types = writer.settle_parameters(index, &usage);
        // A name adds nothing to a value that is only stored or returned.
        let ends = f.effects().filter(|&(_, it)| matches!(f[it].op, Op::Store(_) | Op::Return));
        let ends: FxHashSet<_> = ends.filter_map(|(_, it)| f[it].args.last().copied()).collect();
        let schedule = Schedule::of(f, &dominators, &|value| {
            source.contains_key(&value) && !ends.contains(&value)
        });
        let parameter_of = |value: Value| {
            let is_it = |it: &crate::whole::Parameter| {
                f[value].op == Op::Entry(it.register) && it.ty == f[value].ty
            };
            unit.signature.parameters.iter().position(is_it)
        };
        let name_of = |value: Value| {
            let parameter = parameter_of(value).and_then(|it| unit.signature.parameters[it].debug);
            parameter.map(|it| &it.name).or(source.get(&value).map(|it| &it.name))
        };
        let is_fixed = |value: Value| {
            matches!(f[value].op, Op::Entry(_))
                && parameter_of(value).is_none_or(|it| !types[it].holds(f[value].ty))
        };
        let may_share = |a: Value, b: Value| {
            let are_parameters = [a, b].iter().all(|&it| matches!(f[it].op, Op::Entry(_)));
            !is_fixed(a)
                && !is_fixed(b)
                && !are_parameters
                && name_of(a).zip(name_of(b)).is_none_or(|(a, b)| a == b)
        };
        let variables = Variables::of(f, &dominators, &schedule, &may_share);
        let mut body = Self {
            names: vec![None; variables.values.len()],
            overlay: unit.function.overlay,
            scope: Scope::default(),
            plain_names: FxHashMap::default(),
            destinations: destinations(f),
            natural_types: FxHashMap::default(),
            stack_objects: Vec::new(),
            has_raw_registers: false,
            writer,
            index,
            unit,
            lifted,
            f,
            schedule,
            variables,
            source,
            usage,
        };
        body.whole(&dominators, &types)
    }

    fn whole(&mut self, dominators: &Dominators, types: &[Ty]) -> Written {
        let (f, signature) = (self.f, &self.unit.signature);
        let mut parameters = Vec::new();
        for (index, (parameter, ty)) in signature.parameters.iter().zip(types).enumerate() {
            let is_it = |it: &&Value| {
                f[**it].op == Op::Entry(parameter.register) && f[**it].ty == parameter.ty
            };
            let variable =
                self.variables.of_value.keys().find(is_it).map(|it| self.variables.of_value[it]);
            let name = self.take_name(&self.writer.parameter_name(self.index, index));
            variable.inspect(|&variable| self.names[variable] = Some((name.clone(), ty.clone())));
            parameters.push((variable, name, ty));
        }
        let rest = signature.first_variable.map(|_| self.take_name("rest"));
        let mut given: Vec<_> = parameters.iter().filter_map(|it| it.0).collect();
        let mut uses_rest = false;
        for (&value, &variable) in &self.variables.of_value {
            if let (Op::Entry(register), None) = (f[value].op, &self.names[variable]) {
                let (ty, index) = (
                    Ty::of(f[value].ty),
                    register
                        .argument_index()
                        .unwrap_or(0)
                        .saturating_sub(signature.first_variable.unwrap_or(0)),
                );
                self.names[variable] = Some((
                    format!(
                        "{}.nth::<{}>({index})",
                        rest.as_deref().unwrap_or_default(),
                        self.writer.types.name(&ty)
                    ),
                    ty,
                ));
                given.push(variable);
                uses_rest = true;
            }
        }
        self.find_stack_objects();

        let mut graph = Graph {
            nodes: vec![Node { statements: Vec::new(), way: Way::None, cycles: 0 }; f.blocks.len()],
        };
        dominators.order.iter().for_each(|&id| graph.nodes[id] = self.node(id));
        self.add_pauses(&mut graph, dominators, &dominators.loops());
        graph.reduce();
        let has_states = graph.make_reducible(&mut || {
            let name = self.take_name("state");
            self.names.push(Some((name.clone(), Ty::I32)));
            (self.names.len() - 1, name)
        });
        graph.share_cycles();
        let mut statements = nest::plainest(&mut graph);
        let describe = |(variable, name, ty): &(Option<usize>, String, &Ty)| {
            let is_read =
                |it| count(&statements, |statement| statement.mentions().contains(&it)) > 0;
            let prefix = match variable.filter(|&it| is_read(it)) {
                Some(variable) if declare::is_assigned(&statements, variable) => "mut ",
                Some(_) => "",
                None => "_",
            };
            format!("{prefix}{name}: {}", self.writer.types.name(ty))
        };
        let mut list: Vec<_> = parameters.iter().map(describe).collect();
        list.extend(
            rest.map(|name| format!("{}{name}: VarArgs", if uses_rest { "" } else { "_" })),
        );
        declare::declare(&mut statements, &given, has_states);

        let (_, _, result) = self.writer.signature(self.index);
        let mut code = self.with_plain_names(
            &Layout::of(&self.names, &self.writer.types, &statements),
            &statements,
        );
        for object in self
            .stack_objects
            .iter()
            .rev()
            .filter(|it| super::identifiers(&code).any(|word| word == it.name))
            .collect::<Vec<_>>()
        {
            code.insert_str(0, &format!("    {};\n", self.declare_stack_object(object)));
        }
        let guest = if super::identifiers(&code).any(|word| word == "g") { "g" } else { "_g" };
        list.insert(0, format!("{guest}: &mut Guest"));
        let result = if result == Ty::Unit {
            String::new()
        } else {
            format!(" -> {}", self.writer.types.name(&result))
        };
        let text = format!("({}){result} {{\n{code}}}\n", list.join(", "));
        Written {
            text,
            cycles: graph.nodes[0].cycles,
            has_states,
            has_raw_registers: self.has_raw_registers,
        }
    }

    pub(super) fn is_variable(&self, value: Value) -> bool {
        self.variables.of_value.contains_key(&value)
    }

    pub(super) fn variable(&self, value: Value) -> Option<Expr> {
        let variable = *self.variables.of_value.get(&value)?;
        let (name, ty) = self.names[variable].clone()?;
        Some(Expr {
            text: Text { reads: vec![variable], ..Text::plain(name) },
            ..Expr::atom("", ty)
        })
    }

    /// Sets a variable to a value, or to what that value is made of if the variable is its own.
    fn assign(&mut self, to: usize, value: Value) -> Statement {
        self.settle_variable(to, value);
        let (name, ty) = self.names[to].clone().unwrap_or((String::new(), Ty::Unit));
        let is_own = self.variables.of_value.get(&value) == Some(&to);
        let new = if is_own {
            self.expression(value, Some(&ty)).to(&ty, &self.writer.types)
        } else {
            self.typed(value, &ty)
        };
        let update = new
            .update
            .filter(|(left, _)| *left == name && ty != Ty::Vector)
            .map(|(_, update)| update.code);
        Statement::Assign { to, value: new.text, update }
    }

    fn node(&mut self, id: BlockId) -> Node {
        let (f, mut statements) = (self.f, Vec::new());
        let mut rest: Vec<_> = self.schedule.blocks[id].iter().rev().copied().collect();
        while let Some(value) = rest.pop() {
            statements.push(
                match (f[value].op, self.variables.of_value.get(&value), f[value].args.first()) {
                    (_, Some(&variable), _) => self.assign(variable, value),
                    (Op::Return, _, None) => Statement::Jump(Jump::Return),
                    (Op::Return, _, Some(&result)) => {
                        let natural = self.natural_type(result);
                        let ty = self.writer.settle_result(self.index, Some(natural));
                        Statement::Return(self.typed(result, &ty).inferred().text)
                    }
                    (Op::Trap, _, Some(&traps)) => {
                        let holds = self.condition(traps).opposite().text();
                        Statement::Line(Text { code: format!("assert!({})", holds.code), ..holds })
                    }
                    _ => {
                        let whole = self.store_vector(value, &mut rest);
                        Statement::Line(whole.unwrap_or_else(|| self.expression(value, None)).text)
                    }
                },
            );
        }
        for copy in self.variables.copies[id].clone() {
            statements.push(match copy {
                Copy::Value { to, from } => self.assign(to, from),
                Copy::Held { to, from } => {
                    self.settle_held(to, from);
                    let [(name, held), (_, ty)] = [from, to]
                        .map(|it| self.names[it].clone().unwrap_or((String::new(), Ty::Unit)));
                    let held = Expr {
                        text: Text { reads: vec![from], ..Text::plain(name) },
                        ..Expr::atom("", held)
                    };
                    Statement::Assign {
                        to,
                        value: held.to(&ty, &self.writer.types).text,
                        update: None,
                    }
                }
            });
        }
        let way = match &f.blocks[id].exit {
            Exit::Jump(to) => Way::Jump(*to),
            Exit::Branch(value, yes, no) => Way::Branch(self.condition(*value), *yes, *no),
            Exit::Switch(value, cases) => self.switch(*value, cases),
            Exit::Return => Way::None,
            halt => {
                statements.push(Statement::Halt(if *halt == Exit::Break {
                    "panic!(\"the program stops itself\")"
                } else {
                    "never_reached()"
                }));
                Way::None
            }
        };
        Node { statements, way, cycles: f.blocks[id].cycles }
    }

    /// For a variable that is first set from one that has held its value.
    fn settle_held(&mut self, to: usize, from: usize) {
        if let (None, Some((name, ty))) = (&self.names[to], self.names[from].clone()) {
            self.names[to] = Some((self.take_name(&name), ty));
        }
    }

    fn switch(&mut self, value: Value, cases: &[(u32, BlockId)]) -> Way {
        let (value, added) = self
            .f
            .with_constant(value, Op::Add)
            .filter(|_| !self.is_variable(value))
            .unwrap_or((value, 0));
        let ty = Some(self.natural_type(value))
            .filter(|ty| ty.holds(Type::I32) && ty.as_int().is_some())
            .unwrap_or(Ty::I32);
        let pattern = |case: u32| {
            let number = case.wrapping_sub(added as u32);
            let named = if let Ty::Enum(index) = ty {
                self.writer.types.enums[index].values.iter().find(|it| it.0 == number as i32)
            } else {
                None
            };
            named.map_or_else(
                || Self::literal(number.into(), &ty, false).text.code,
                |it| it.1.clone(),
            )
        };
        // Without a test of its bounds, the index is known to be in them.
        let last = cases.last().map_or(0, |it| it.1);
        let mut arms = Vec::<(String, BlockId)>::new();
        for (index, &(case, to)) in cases.iter().enumerate().filter(|(_, it)| it.1 != last) {
            match arms.iter_mut().find(|arm| arm.1 == to) {
                _ if cases[..index].iter().any(|earlier| earlier.0 == case)
                    || case == DEFAULT_CASE => {}
                Some((patterns, _)) => *patterns = format!("{patterns} | {}", pattern(case)),
                None => arms.push((pattern(case), to)),
            }
        }
        arms.push(("_".into(), last));
        Way::Switch(self.typed(value, &ty).text, arms)
    }
}
