//! What STABS says of code: its lines, and where its variables live.

use crate::debug_info::builder::Builder;
use crate::debug_info::lines::{FileId, Span};
use crate::debug_info::{Function, Local, Place};

/// GCC's number for f0 in STABS.
const FIRST_FLOAT: u32 = 38;

pub(super) fn register(number: u32) -> Option<Place> {
    match number {
        ..32 => Some(Place::General(number as u8)),
        FIRST_FLOAT..70 => Some(Place::Float((number - FIRST_FLOAT) as u8)),
        _ => None,
    }
}

/// Gives a function's variables their blocks. A block's variables come before its opening bracket.
#[derive(Default)]
pub(super) struct Blocks {
    /// How many of the function's variables are parameters, or have been given a block.
    placed: usize,
    /// The variables of each open block.
    open: Vec<std::ops::Range<usize>>,
}

impl Blocks {
    pub fn add_parameter(&mut self, function: &mut Function, local: Local) {
        function.locals.push(local);
        self.placed = function.locals.len();
    }

    pub fn add_variable(&mut self, function: &mut Function, local: Local) {
        // A parameter that arrives in one place and is kept in a register is described a second time.
        let is_in_register = matches!(local.places[..], [(_, Place::General(_) | Place::Float(_))]);
        let may_repeat = is_in_register && self.placed == function.parameters.len();
        let mut parameters = function.locals.iter_mut().take(self.placed.min(64));
        match parameters.find(|parameter| may_repeat && parameter.name == local.name) {
            Some(parameter) if self.open.is_empty() => parameter.places = local.places,
            _ => function.locals.push(local),
        }
    }

    /// `value` is an address with some compilers, and an offset in the function with others.
    pub fn bracket(&mut self, function: &mut Function, opens: bool, value: u32) {
        let address =
            if value >= function.address { value } else { function.address.saturating_add(value) };
        let variables = if opens {
            self.open.push(self.placed..function.locals.len());
            self.placed = function.locals.len();
            self.open.last().cloned()
        } else {
            self.open.pop()
        };
        let locals = function.locals[variables.unwrap_or_default()].iter_mut();
        for (range, _) in locals.flat_map(|local| &mut local.places) {
            *(if opens { &mut range.start } else { &mut range.end }) = address;
        }
    }
}

/// The start of a line's code.
pub(super) struct Row {
    pub address: u32,
    pub file: FileId,
    pub number: u32,
}

/// Once the sizes of a unit's functions are known, ends their lines and variables with them.
pub(super) fn finish_unit(first_function: usize, mut rows: Vec<Row>, builder: &mut Builder) {
    rows.sort_by_key(|row| row.address);
    let mut functions: Vec<_> = builder.functions[first_function..].iter_mut().collect();
    functions.sort_by_key(|function| function.address);
    let mut rows = rows.iter().peekable();
    for function in functions {
        let (start, end) = (function.address, function.address.saturating_add(function.size));
        for local in &mut function.locals {
            local.places.retain_mut(|(range, _)| {
                *range = range.start.max(start)..range.end.min(end);
                range.start < range.end
            });
        }
        while rows.next_if(|row| row.address < start).is_some() {}
        if let Some(first) = rows.peek().filter(|row| row.address < end) {
            function.file = Some(builder.lines.name(first.file).into());
        }
        while let Some(&Row { address, file, number }) = rows.next_if(|row| row.address < end) {
            let addresses = address..rows.peek().map_or(end, |next| next.address.min(end));
            builder.lines.add(Span { overlay: None, addresses, file, number });
        }
    }
}
