//! Declares each variable in the innermost body that holds all its mentions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::{Head, Jump, Statement, Text, count, visit};
use super::variables::Variable;

struct Declarer {
    /// By variable, how often it is mentioned in all. One that needs no `let` is left out.
    totals: FxHashMap<Variable, usize>,
    /// Where Rust cannot see that a variable is set before it is read, these are to come first.
    hoisted: Option<Vec<Variable>>,
}

/// `given` need no declaration. With `has_states`, the order of the code says nothing of what has run.
pub fn declare(body: &mut Vec<Statement>, given: &[Variable], has_states: bool) {
    let (mut totals, mut counters) =
        (FxHashMap::default(), given.iter().copied().collect::<FxHashSet<_>>());
    visit(body, &mut |statement| {
        statement
            .mentions()
            .into_iter()
            .for_each(|variable| *totals.entry(variable).or_default() += 1);
        if let Statement::Loop { head: Head::For(counter, _), .. } = statement {
            counters.insert(*counter);
        }
    });
    totals.retain(|variable, _| !counters.contains(variable));
    let mut declarer = Declarer { totals, hoisted: has_states.then(Vec::new) };
    declarer.body(body);
    let with_default = |variable| Statement::Let {
        variable,
        is_mutable: true,
        value: Some(Text::plain("Default::default()")),
    };
    body.splice(..0, declarer.hoisted.into_iter().flatten().map(with_default));
}

pub fn is_assigned(body: &[Statement], variable: Variable) -> bool {
    count(body, |statement| matches!(statement, Statement::Assign { to, .. } if *to == variable))
        > 0
}

impl Declarer {
    /// Returns how often it mentions each variable that is also mentioned outside it.
    fn body(&mut self, body: &mut Vec<Statement>) -> FxHashMap<Variable, usize> {
        // By variable: its first statement, and its mentions.
        let mut found = FxHashMap::<Variable, (usize, usize)>::default();
        for (index, statement) in body.iter_mut().enumerate() {
            let mut mentions: Vec<_> = statement.mentions().into_iter().map(|it| (it, 1)).collect();
            statement.bodies_mut().into_iter().for_each(|inner| mentions.extend(self.body(inner)));
            for (variable, times) in mentions {
                found.entry(variable).or_insert((index, 0)).1 += times;
            }
        }
        let is_complete = |variable: &Variable, &mut (_, times): &mut (usize, usize)| {
            self.totals.get(variable) == Some(&times)
        };
        let mut complete: Vec<_> =
            found.extract_if(is_complete).map(|(variable, (index, _))| (index, variable)).collect();
        let is_set_by = |body: &[Statement], &(index, variable): &(usize, Variable)| matches!(&body[index], Statement::Assign { to, value, .. } if *to == variable && !value.reads.contains(to));
        complete.sort_by_key(|it| (it.0, is_set_by(body, it), it.1));
        for (index, variable) in complete.into_iter().rev() {
            match (&body[index], &mut self.hoisted) {
                (Statement::Assign { value, .. }, _) if is_set_by(body, &(index, variable)) => {
                    let is_mutable =
                        self.totals[&variable] > 1 && is_assigned(&body[index + 1..], variable);
                    body[index] =
                        Statement::Let { variable, is_mutable, value: Some(value.clone()) };
                }
                (_, Some(hoisted)) => hoisted.push(variable),
                _ => {
                    let mut flow = Reassignment { variable, at_jumps: Vec::new(), is_found: false };
                    flow.walk(&body[index..], Some(false));
                    body.insert(
                        index,
                        Statement::Let { variable, is_mutable: flow.is_found, value: None },
                    );
                }
            }
        }
        found.into_iter().map(|(variable, (_, times))| (variable, times)).collect()
    }
}

/// Looks for a path on which a variable is set twice, as Rust does to ask for `mut`. A state is
/// whether it may have been set, or `None` where control cannot be.
struct Reassignment {
    variable: Variable,
    at_jumps: Vec<(Jump, Option<bool>)>,
    is_found: bool,
}

impl Reassignment {
    fn walk(&mut self, body: &[Statement], state: Option<bool>) -> Option<bool> {
        body.iter().fold(state, |state, statement| self.step(statement, state))
    }

    fn step(&mut self, statement: &Statement, state: Option<bool>) -> Option<bool> {
        match statement {
            _ if self.is_found || state.is_none() => None,
            Statement::Assign { to, .. } if *to == self.variable => {
                self.is_found = state == Some(true);
                Some(true)
            }
            Statement::Jump(jump) => {
                self.at_jumps.push((*jump, state));
                None
            }
            Statement::Return(_) | Statement::Halt(_) => None,
            Statement::If(..) | Statement::Match(..) => {
                statement.bodies().into_iter().map(|it| self.walk(it, state)).max()?
            }
            Statement::Block(label, body) => {
                self.walk(body, state).max(self.take(Jump::Leave(*label)))
            }
            Statement::Loop { label, head, body, .. } => {
                let again = self.walk(body, state).max(self.take(Jump::Continue(*label)));
                if again > state {
                    self.walk(body, again);
                }
                self.take(Jump::Break(*label))
                    .max(state.max(again).filter(|_| *head != Head::Forever))
            }
            _ => state,
        }
    }

    fn take(&mut self, jump: Jump) -> Option<bool> {
        self.at_jumps.extract_if(.., |it| it.0 == jump).map(|it| it.1).max()?
    }
}
