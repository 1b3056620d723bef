//! Writes a lifted program as the items of a Rust crate.
//!
//! Every function is written, whichever are wanted, so that a name or a type is the same each time
//! that the program is ported.

mod body;
mod call;
mod condition;
mod data;
mod expr;
mod frame;
mod layout;
mod locals;
pub mod names;
mod pauses;
mod place;
mod shadowing;
mod types;
mod usage;
mod value;
mod vectors;
mod views;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use twinstep_formats::plain_name;
use twinstep_twins::Wanted;

use self::body::Body;
use self::data::Data;
pub use self::locals::source_variables;
use self::names::{Scope, for_comment, snake_case};
use self::types::{Ty, Types};
use self::usage::Usage;
use crate::ir::{Op, Register, Service, Type, Value};
use crate::whole::{Program, Unit, is_by_reference};

const DATA_MODULE: &str = "data";
const TYPES_MODULE: &str = "types";
const POINTERS_MODULE: &str = "pointers";
/// Functions that nothing places in a file or a class share a module with those of the same 16 KB.
const MODULE_BYTES: u32 = 0x4000;

/// Something that a module declares.
#[derive(Clone, Debug)]
pub struct Item {
    pub module: String,
    pub code: String,
}

/// The items, by name. No two share one, in whichever modules they are.
pub struct Items {
    scope: Scope,
    pub all: FxHashMap<String, Item>,
}

/// A function of the program, as Rust has it.
#[derive(Default)]
pub struct Function {
    pub name: String,
    pub module: String,
    /// What its attribute calls it: its symbol, or its address.
    pub symbol: String,
    /// Its twin, unless it stays guest code.
    pub twin: Option<String>,
    pub has_states: bool,
    pub has_raw_registers: bool,
    parameters: Option<Vec<Ty>>,
    result: Option<Ty>,
}

pub struct Writer<'a> {
    program: &'a Program<'a>,
    types: Types<'a>,
    data: Data,
    items: Items,
    functions: Vec<Function>,
    /// The module of the function that is being written.
    module: String,
}

/// Each function is among the items too, as a `#[guest_fn]`.
pub fn write(program: &Program) -> (Vec<Function>, Items) {
    let items = Items { scope: Scope::with_reserved(), all: FxHashMap::default() };
    let mut writer = Writer {
        program,
        types: Types::new(program.image.debug_info()),
        data: Data::of(program),
        items,
        functions: Vec::new(),
        module: String::new(),
    };
    writer.name_functions();
    program.order.iter().for_each(|&unit| writer.write_function(unit));
    writer.declare_types();
    (writer.functions, writer.items)
}

/// The names in Rust text that can be those of items or variables: not those in strings, in comments,
/// or after a `.` or a `::`.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    let mut rest = code;
    std::iter::from_fn(move || {
        loop {
            let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let start = rest.find(|c: char| is_word(c) || c == '"' || c == '/')?;
            let (before, from) = (&code[..code.len() - rest.len() + start], &rest[start..]);
            let mut is_escaped = false;
            let ends_string = |c: char| {
                !std::mem::replace(&mut is_escaped, false)
                    && (c == '"' || {
                        is_escaped = c == '\\';
                        false
                    })
            };
            let length = match from.as_bytes() {
                [b'/', b'/', ..] => from.find('\n'),
                [b'/', b'*', ..] => from.find("*/").map(|end| end + 2),
                [b'/', ..] => Some(1),
                [b'"', ..] => from[1..].find(ends_string).map(|end| end + 2),
                _ => from.find(|c| !is_word(c)),
            };
            let word;
            (word, rest) = from.split_at(length.unwrap_or(from.len()));
            let is_member = before.ends_with('.') && !before.ends_with("..")
                || before.ends_with("::")
                || before.ends_with('\'');
            // A field or a parameter is being declared.
            let is_declared = rest.starts_with(": ")
                && !before.ends_with("let ")
                && !before.ends_with("let mut ");
            if word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && !is_member
                && !is_declared
            {
                return Some(word);
            }
        }
    })
}

/// `code` with the [`identifiers`] replaced that `new_name` gives something for.
pub fn renamed<'c>(code: &'c str, mut new_name: impl FnMut(&'c str) -> Option<String>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for (word, new) in identifiers(code).filter_map(|word| Some((word, new_name(word)?))) {
        let start = word.as_ptr().addr() - code.as_ptr().addr();
        text += &code[done..start];
        text += &new;
        done = start + word.len();
    }
    text + &code[done..]
}

impl Items {
    fn reserve(&mut self, wanted: &str) -> String {
        self.scope.take(wanted, |_| false)
    }

    /// `wanted`, with its module's name before it if another item has taken that.
    fn reserve_in(&mut self, module: &str, wanted: &str, case: fn(&str) -> String) -> String {
        let is_taken = self.scope.has(&case(wanted));
        self.reserve(&if is_taken { case(&format!("{module} {wanted}")) } else { case(wanted) })
    }

    /// Whether a variable of this name would hide something that its function may need.
    fn hides(&self, name: &str) -> bool {
        self.scope.has(name) && !names::is_free_in_functions(name)
    }

    fn add(&mut self, name: &str, module: &str, code: String) {
        self.all.insert(name.into(), Item { module: module.into(), code });
    }
}

impl Writer<'_> {
    fn name_functions(&mut self) {
        let (image, units) = (self.program.image, &self.program.units);
        let plain = |unit: &Unit| plain_name(&image.analysis().name_of(&unit.function));
        let mut namesakes = FxHashMap::<String, u32>::default();
        for unit in units {
            *namesakes.entry(plain(unit)).or_default() += 1;
        }
        for unit in units {
            let (function, plain) = (&unit.function, plain(unit));
            let is_found = |name: &&String| {
                image
                    .resolve(name, Wanted::Function, |_| false)
                    .is_ok_and(|it| it.place() == function.place())
            };
            let overlay = image
                .overlay_name(function.overlay)
                .map(|name| format!("{name}:"))
                .unwrap_or_default();
            let symbol = function.name.as_ref().filter(|_| namesakes[&plain] == 1).filter(is_found);
            let symbol =
                symbol.cloned().unwrap_or_else(|| format!("{overlay}{:#010x}", function.address));
            let file = unit
                .debug
                .and_then(|it| it.file.as_deref())
                .and_then(|path| path.rsplit(['/', '\\']).next()?.split('.').next());
            let class = plain.rsplit_once("::").map(|(class, _)| class);
            let region = format!(
                "{} {:08x}",
                image.analysis().program().module(function.overlay).stem(),
                function.address / MODULE_BYTES * MODULE_BYTES
            );
            let mut module = snake_case(file.or(class).unwrap_or(&region), "code");
            if names::is_keyword(&module)
                || ["lib", "main", "hooks", "core", "std"].contains(&&*module)
            {
                module += "_code";
            }
            let (wanted, case) =
                (plain.replace('~', "drop "), |it: &str| snake_case(it, "function"));
            // Overloads share their class's name too, and are numbered.
            let home = file.filter(|_| class.is_none()).unwrap_or_default();
            let name = self.items.reserve_in(home, &wanted, case);
            self.functions.push(Function { name, module, symbol, ..Function::default() });
        }
    }

    fn parameter_name(&self, unit: usize, index: usize) -> String {
        let described =
            self.program.units[unit].signature.parameters[index].debug.map(|it| &*it.name);
        let pointee = self.functions[unit].parameters.as_ref().and_then(|all| all[index].pointee());
        match (described.filter(|name| !name.is_empty()), pointee) {
            (Some("this" | "self"), Some(Ty::Struct(view))) => {
                self.types.structs[*view].name.clone()
            }
            (Some(name), _) => name.into(),
            (None, _) => format!("arg{}", index + 1),
        }
    }

    /// The types of a function's parameters. They are settled when they are first asked for.
    fn settle_parameters(&mut self, index: usize, usage: &Usage) -> Vec<Ty> {
        if let Some(settled) = &self.functions[index].parameters {
            return settled.clone();
        }
        let (unit, mut types) = (&self.program.units[index], Vec::new());
        for (position, parameter) in unit.signature.parameters.iter().enumerate() {
            let described = parameter.debug.map(|it| {
                let ty = self.types.described(it.ty, &it.name, &mut self.items);
                if is_by_reference(self.program.image, it.ty) { ty.pointer_to() } else { ty }
            });
            let fits = |ty: &Ty| match parameter.bytes {
                Some(bytes) => ty.scalar_bytes() == Some(bytes) && ty.holds(parameter.ty),
                None if ty.is_narrow() => parameter.ty == Type::I32 && !parameter.is_guessed,
                None => {
                    ty.holds(parameter.ty) && (*ty == Ty::Float) == (parameter.ty == Type::Float)
                }
            };
            let by_use = |this: &mut Self| {
                let nodes =
                    &unit.lifted.as_ref().filter(|_| parameter.ty == Type::I32)?.function.nodes;
                let entry = nodes
                    .iter()
                    .position(|it| (it.op, it.ty) == (Op::Entry(parameter.register), Type::I32))?;
                let name = format!("{} arg{}", this.functions[index].name, position + 1);
                usage.pointer(this, &[Value(entry as u32)], Some(&name))
            };

            types.push(
                described.filter(fits).or_else(|| by_use(self)).unwrap_or(Ty::of(parameter.ty)),
            );
        }
        self.functions[index].parameters.insert(types).clone()
    }

    /// `natural` is the type of what the function returns, if that is being written.
    fn settle_result(&mut self, index: usize, natural: Option<Ty>) -> Ty {
        let signature = &self.program.units[index].signature;
        let own = signature.result.map_or(Type::Nothing, |(_, ty)| ty);
        let described = signature
            .described_result
            .map(|it| self.types.described(it, "result", &mut self.items));
        let fits = |ty: &Ty| {
            (ty.holds(own) || ty.is_narrow() && own == Type::I32)
                && (*ty == Ty::Float) == (own == Type::Float)
        };
        let ty = described
            .filter(fits)
            .or(natural.filter(|ty| ty.pointee().is_some() && own == Type::I32));
        self.functions[index].result.get_or_insert(ty.unwrap_or(Ty::of(own))).clone()
    }

    /// A function's name, and the types of its parameters and its result.
    fn signature(&mut self, index: usize) -> (String, Vec<Ty>, Ty) {
        let needs_usage = self.functions[index].parameters.is_none();
        let lifted = self.program.units[index].lifted.as_ref().filter(|_| needs_usage);
        let usage = lifted.map(|it| Usage::of(self, index, &it.function)).unwrap_or_default();
        (
            self.functions[index].name.clone(),
            self.settle_parameters(index, &usage),
            self.settle_result(index, None),
        )
    }

    /// The name of a `#[guest_fn]` for calls through a pointer.
    fn pointer_signature(&mut self, parameters: &[Ty], result: &Ty) -> String {
        let word = |ty: &Ty| {
            if ty.pointee().is_some() { "ptr".into() } else { self.types.name(ty).to_lowercase() }
        };
        let mut words: Vec<_> =
            ["call".into()].into_iter().chain(parameters.iter().map(word)).collect();
        words.extend((*result != Ty::Unit).then(|| format!("to_{}", word(result))));
        let name = words.join("_");
        let (name, is_known) =
            match self.items.all.get(&name).is_some_and(|item| item.module == POINTERS_MODULE) {
                false if self.items.scope.has(&name) => (format!("{name}_by_pointer"), false),
                is_known => (name, is_known),
            };
        if !is_known {
            let names: Vec<_> =
                (1..=parameters.len()).map(|number| format!("arg{number}")).collect();
            let code = format!(
                "#[guest_fn]\npub fn {name}{};\n",
                self.head(&names, parameters, false, result)
            );
            self.items.reserve(&name);
            self.items.add(&name, POINTERS_MODULE, code);
        }
        name
    }

    fn head(&self, names: &[String], parameters: &[Ty], is_variadic: bool, result: &Ty) -> String {
        let named = names
            .iter()
            .zip(parameters)
            .map(|(name, ty)| format!(", {name}: {}", self.types.name(ty)));
        let list: String = named.chain(is_variadic.then(|| ", rest: VarArgs".into())).collect();
        let result = if *result == Ty::Unit {
            String::new()
        } else {
            format!(" -> {}", self.types.name(result))
        };
        format!("(g: &mut Guest{list}){result}")
    }

    fn write_function(&mut self, index: usize) {
        let unit = &self.program.units[index];
        let Some(lifted) = &unit.lifted else { return };
        let Function { name, symbol, module, .. } = &self.functions[index];
        let (name, module) = (name.clone(), module.clone());
        self.module.clone_from(&module);
        let is_address = symbol.starts_with("0x") && unit.function.name.as_ref() != Some(symbol);
        let symbol = if is_address {
            format!("0x{:04x}_{:04x}", unit.function.address >> 16, unit.function.address & 0xffff)
        } else {
            format!("{symbol:?}")
        };
        let comment = self.comment(unit, &self.functions[index].symbol);
        if unit.obstacle.is_none() && unit.is_listed {
            let written = Body::write(self, index, lifted);
            let f = &lifted.function;
            let vectors = f.effects().filter_map(|(_, it)| {
                if let Op::Ask(Service::Set(register)) = f[it].op { Some(register) } else { None }
            });
            let vectors: BTreeSet<_> =
                vectors.filter(|it| it.is_vector()).map(Register::number).collect();
            let vectors: Vec<_> = vectors.iter().map(usize::to_string).collect();
            let vectors = if vectors.is_empty() {
                String::new()
            } else {
                format!(", vu0({})", vectors.join(", "))
            };
            let frame = expr::integer(lifted.frame.bytes.into(), (8, false), true).0;
            let attribute = format!(
                "#[hook({symbol}, frame = {frame}, cycles = {}, calls(..){vectors})]{}",
                written.cycles.max(1),
                if written.has_states { "\n#[allow(unused_assignments)]" } else { "" }
            );
            let function = &mut self.functions[index];
            function.twin = Some(format!("{comment}{attribute}\npub fn {name}{}", written.text));
            (function.has_states, function.has_raw_registers) =
                (written.has_states, written.has_raw_registers);
        }
        let ((_, parameters, result), mut scope) = (self.signature(index), Scope::default());
        let mut parameter_name = |it| {
            scope.take(&snake_case(&self.parameter_name(index, it), "arg"), |name| {
                name == "rest" || self.items.hides(name)
            })
        };
        let names: Vec<_> = (0..parameters.len()).map(&mut parameter_name).collect();
        let head = self.head(&names, &parameters, unit.signature.first_variable.is_some(), &result);
        self.items.add(
            &name,
            &module,
            format!("{comment}#[guest_fn({symbol})]\npub fn {name}{head};\n"),
        );
    }

    /// What the attribute does not say: the function's name in the source, and where that has it.
    fn comment(&self, unit: &Unit, symbol: &str) -> String {
        let (function, info) = (&unit.function, self.program.image.debug_info());
        let line = info.line_at(function.address, self.program.overlay_id(function.overlay));
        // Overlays share addresses, and not all debug information tells them apart.
        let line =
            line.filter(|line| unit.debug.and_then(|it| it.file.as_deref()) == Some(line.file));
        let line = line.map(|line| {
            format!("{}:{}", line.file.rsplit(['/', '\\']).next().unwrap_or_default(), line.number)
        });
        let name = function.name.as_deref().map(plain_name).filter(|name| name != symbol);
        let parts: Vec<_> =
            name.into_iter().chain(line).map(|part| format!("`{}`", for_comment(&part))).collect();
        if parts.is_empty() { String::new() } else { format!("/// {}\n", parts.join(", ")) }
    }

    fn declare_types(&mut self) {
        let mut index = 0;
        // Reading a struct's fields can bring more structs.
        while index < self.types.structs.len() {
            self.types.read(index, &mut self.items);
            let view = &self.types.structs[index];
            self.items.add(&view.name, TYPES_MODULE, self.types.declaration(view));
            index += 1;
        }
        for types::Enum { name, values } in &self.types.enums {
            self.items.add(name, TYPES_MODULE, format!("pub type {name} = i32;\n"));
            for (value, constant) in values {
                self.items.add(
                    constant,
                    TYPES_MODULE,
                    format!("pub const {constant}: {name} = {value};\n"),
                );
            }
        }
    }
}
