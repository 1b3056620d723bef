//! Lays nested statements out as lines of Rust.

use std::fmt::Write;

use super::pauses::PAUSE;
use super::types::{Ty, Types};
use crate::shape::tree::{Head, Jump, Label, Statement, count, diverges, has_jump};
use crate::shape::variables::Variable;

pub struct Layout<'a> {
    names: &'a [Option<(String, Ty)>],
    types: &'a Types<'a>,
    code: String,
    /// The loops and labelled blocks around the line being written: the jump that leaves each, and
    /// its label if it has one.
    around: Vec<(Jump, Option<String>)>,
}

/// What the last expression of a body gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tail {
    Nothing,
    Result,
    Variable(Variable),
}

/// How many ways through `statement` end by setting `variable`, if all do that come to its end.
fn ends_setting(statement: &Statement, variable: Variable) -> Option<usize> {
    let of_body = |body: &Vec<Statement>| {
        if diverges(body) { Some(0) } else { ends_setting(body.last()?, variable) }
    };
    match statement {
        Statement::Assign { to, value, .. } => {
            (*to == variable && !value.reads.contains(to)).then_some(1)
        }
        Statement::If(..) | Statement::Match(..) => {
            statement.bodies().into_iter().map(of_body).sum()
        }
        _ => None,
    }
}

/// The variable of a `let`, if the choice `next` does nothing with it but give it its value.
fn chosen_by(declaration: &Statement, next: &Statement) -> Option<Variable> {
    let Statement::Let { variable, value: None, .. } = *declaration else { return None };
    let mentions = count(std::slice::from_ref(next), |it| it.mentions().contains(&variable));
    (!next.bodies().is_empty() && ends_setting(next, variable) == Some(mentions))
        .then_some(variable)
}

impl<'a> Layout<'a> {
    pub fn of(names: &'a [Option<(String, Ty)>], types: &'a Types, body: &[Statement]) -> String {
        let mut layout = Self { names, types, code: String::new(), around: Vec::new() };
        layout.body(body, 1, Tail::Result);
        layout.code
    }

    fn line(&mut self, depth: usize, text: &str) {
        _ = writeln!(self.code, "{:1$}{text}", "", 4 * depth);
    }

    fn name(&self, variable: usize) -> &'a str {
        self.names[variable].as_ref().map_or("_", |(name, _)| name)
    }

    fn body(&mut self, mut body: &[Statement], depth: usize, tail: Tail) {
        while let Some(statement) = body.split_off_first() {
            let Some(variable) = body.first().and_then(|next| chosen_by(statement, next)) else {
                self.statement(
                    statement,
                    depth,
                    if body.is_empty() { tail } else { Tail::Nothing },
                );
                continue;
            };
            self.statement(statement, depth, Tail::Nothing);
            self.code.replace_range(self.code.len() - ";\n".len().., " =\n");
            body.split_off_first()
                .inspect(|next| self.statement(next, depth + 1, Tail::Variable(variable)));
            self.code.insert(self.code.len() - 1, ';');
        }
    }

    fn statement(&mut self, statement: &Statement, depth: usize, tail: Tail) {
        let is_last = tail == Tail::Result;
        let line = match statement {
            Statement::Line(text) => format!("{};", text.code),
            Statement::Assign { to, value, .. } if tail == Tail::Variable(*to) => {
                value.code.clone()
            }
            Statement::Assign { to, update: Some(update), .. } => {
                format!("{} {update};", self.name(*to))
            }
            Statement::Assign { to, value, .. } => format!("{} = {};", self.name(*to), value.code),
            Statement::Let { variable, is_mutable, value } => {
                let ty = self.names[*variable].as_ref().map_or(&Ty::Unit, |(_, ty)| ty);
                let code = value.as_ref().map_or("", |it| &it.code);
                let is_vague =
                    code.trim_start_matches(['-', '!']).starts_with(|c: char| c.is_ascii_digit())
                        && *ty != Ty::I32;
                let is_said = value.is_none()
                    || is_vague
                    || code.starts_with("Default")
                    || code.starts_with("if ") && ty.as_int().is_some() && *ty != Ty::I32;
                let ty = if is_said { format!(": {}", self.types.name(ty)) } else { String::new() };
                format!(
                    "let {}{}{ty}{}{code};",
                    if *is_mutable { "mut " } else { "" },
                    self.name(*variable),
                    if code.is_empty() { "" } else { " = " }
                )
            }
            Statement::Return(value) if is_last => value.code.clone(),
            Statement::Return(value) => format!("return {};", value.code),
            Statement::Halt(halt) => format!("{halt}{}", if is_last { "" } else { ";" }),
            Statement::Jump(jump) => self.jump(*jump),
            Statement::If(..) => return self.choice(statement, depth, "", tail),
            Statement::Match(value, arms) => {
                self.line(depth, &format!("match {} {{", value.code));
                for (pattern, body) in arms {
                    self.line(depth + 1, &format!("{pattern} => {{"));
                    self.body(body, depth + 2, tail);
                    self.line(depth + 1, "}");
                }
                "}".into()
            }
            Statement::Block(label, body) => {
                let name = self.enter(Jump::Leave(*label), Some("done"));
                self.line(depth, &format!("{name}{{"));
                self.body(body, depth + 1, Tail::Nothing);
                self.around.pop();
                "}".into()
            }
            Statement::Loop { label, head, cycles, body } => {
                self.repeat(*label, head, *cycles, body, depth)
            }
        };
        self.line(depth, &line);
    }

    fn choice(&mut self, statement: &Statement, depth: usize, before: &str, tail: Tail) {
        let Statement::If(condition, yes, no) = statement else { return };
        self.line(depth, &format!("{before}if {} {{", condition.text().code));
        self.body(yes, depth + 1, if no.is_empty() { Tail::Nothing } else { tail });
        match &no[..] {
            [] => {}
            [next @ Statement::If(..)] => return self.choice(next, depth, "} else ", tail),
            _ => {
                self.line(depth, "} else {");
                self.body(no, depth + 1, tail);
            }
        }
        self.line(depth, "}");
    }

    fn repeat(
        &mut self,
        label: Label,
        head: &Head,
        cycles: u32,
        body: &[Statement],
        depth: usize,
    ) -> String {
        let is_reached_from_inside = |it: &Statement| {
            let jumps = [Jump::Break(label), Jump::Continue(label)];
            matches!(it, Statement::Loop { body, .. } | Statement::Block(_, body) if jumps.iter().any(|&jump| has_jump(body, jump)))
        };
        let name = self.enter(
            Jump::Break(label),
            (count(body, is_reached_from_inside) > 0).then_some("outer"),
        );
        let head = match head {
            Head::Forever => "loop".into(),
            Head::While(condition) => format!("while {}", condition.text().code),
            Head::For(counter, range) => {
                let ty = self.names[*counter].as_ref().map_or(Ty::I32, |(_, ty)| ty.clone());
                let (from, to) = range.code.split_once("..").unwrap_or_default();
                let is_vague = ty.as_int() != Ty::I32.as_int()
                    && [from, to]
                        .iter()
                        .all(|it| it.chars().all(|c| c.is_ascii_hexdigit() || "-x_".contains(c)))
                    && range.reads.is_empty();
                let suffix =
                    if is_vague { format!("_{}", self.types.name(&ty)) } else { String::new() };
                let is_read = count(body, |it| it.mentions().contains(counter)) > 0;
                format!(
                    "for {} in {}{suffix}",
                    if is_read { self.name(*counter) } else { "_" },
                    range.code
                )
            }
        };
        self.line(depth, &format!("{name}{head} {{"));
        // A pause takes time of itself.
        if !matches!(body, [Statement::Line(only)] if only.code == PAUSE) {
            self.line(depth + 1, &format!("g.charge({});", cycles.max(1)));
        }
        self.body(body, depth + 1, Tail::Nothing);
        self.around.pop();
        "}".into()
    }

    /// Returns what comes before the loop or the block.
    fn enter(&mut self, jump: Jump, word: Option<&str>) -> String {
        let nth = self
            .around
            .iter()
            .filter(|(_, name)| {
                name.as_ref().zip(word).is_some_and(|(name, word)| name.contains(word))
            })
            .count();
        let name = word
            .map(|word| if nth == 0 { format!("'{word}") } else { format!("'{word}{}", nth + 1) });
        self.around.push((jump, name.clone()));
        name.map(|name| format!("{name}: ")).unwrap_or_default()
    }

    fn jump(&self, jump: Jump) -> String {
        let (word, leaving) = match jump {
            Jump::Return => return "return;".into(),
            Jump::Continue(label) => ("continue", Jump::Break(label)),
            _ => ("break", jump),
        };
        let is_innermost =
            self.around.last().is_some_and(|it| it.0 == leaving) && !matches!(jump, Jump::Leave(_));
        let label = self.around.iter().rfind(|it| it.0 == leaving).and_then(|it| it.1.as_ref());
        label
            .filter(|_| !is_innermost)
            .map_or(format!("{word};"), |label| format!("{word} {label};"))
    }
}
