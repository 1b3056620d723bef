//! Rewrites nested statements into the forms that people write: no jump to where control goes anyway,
//! early returns, and nothing said twice on both ways of an `if`.

use super::loops;
use super::tree::{Condition, Jump, Relation, Statement, Text, count, diverges, has_jump};

/// An early return that skips no more lines than this becomes an `if` around them.
const MOST_SKIPPED: usize = 2;

pub fn tidy(body: &mut Vec<Statement>) {
    // A jump can come to stand last only once the block around it has gone.
    while let before = count(body, |_| true)
        && {
            strip(body, &[Jump::Return]);
            count(body, |_| true) < before
        }
    {}
    flatten(body);
    unguard(body, true);
    loops::recognise(body);
}

/// The jumps that lead where control goes after the statement before `rest`.
fn jumps_to(rest: &[Statement], tail: &[Jump]) -> Vec<Jump> {
    match rest {
        [] => tail.to_vec(),
        [Statement::Jump(jump), ..] => vec![*jump],
        _ => Vec::new(),
    }
}

/// Drops each jump that is the same as going on. `tail` are those that the end of `body` is.
fn strip(body: &mut Vec<Statement>, tail: &[Jump]) {
    for index in (0..body.len()).rev() {
        let mut tail = jumps_to(&body[index + 1..], tail);
        match &mut body[index] {
            Statement::Jump(jump) if tail.contains(jump) => _ = body.remove(index),
            Statement::Block(label, inner) => {
                let leave = Jump::Leave(*label);
                tail.push(leave);
                strip(inner, &tail);
                if !has_jump(inner, leave) {
                    let (is_end, inner) = (diverges(inner), std::mem::take(inner));
                    body.splice(index..if is_end { body.len() } else { index + 1 }, inner);
                }
            }
            Statement::Loop { label, body: inner, .. } => {
                let leaves = |jump: Jump| tail.contains(&jump).then_some(Jump::Break(*label));
                replace_jumps(inner, &|jump| leaves(jump).map(|jump| vec![Statement::Jump(jump)]));
                strip(inner, &[Jump::Continue(*label)]);
            }
            other => other.bodies_mut().into_iter().for_each(|inner| strip(inner, &tail)),
        }
    }
}

fn replace_jumps(body: &mut Vec<Statement>, replacement: &dyn Fn(Jump) -> Option<Vec<Statement>>) {
    for index in (0..body.len()).rev() {
        match &mut body[index] {
            Statement::Jump(jump) => {
                _ = replacement(*jump).map(|new| body.splice(index..=index, new).count());
            }
            other => {
                other.bodies_mut().into_iter().for_each(|inner| replace_jumps(inner, replacement));
            }
        }
    }
}

/// Makes a way that leaves into a guard, and joins an `if` that holds only another.
fn flatten(body: &mut Vec<Statement>) {
    for mut statement in std::mem::take(body) {
        statement.bodies_mut().into_iter().for_each(flatten);
        if let Statement::Block(label, inner) = &mut statement {
            let leaves = |it: &Statement| has_jump(std::slice::from_ref(it), Jump::Leave(*label));
            body.extend(inner.drain(..inner.iter().position(leaves).unwrap_or(0)));
        }
        let Statement::If(mut condition, mut yes, mut no) = statement else {
            body.push(statement);
            continue;
        };
        let is_before_test = |it: &Statement| matches!(it, Statement::Assign { to, value, .. } if !value.reaches_guest && !condition.text().reads.contains(to));
        let first = yes.iter().zip(&no).take_while(|(a, b)| a == b && is_before_test(a)).count();
        body.extend(yes.drain(..first));
        no.drain(..first);
        let shared = take_shared_end(&mut yes, &mut no);
        let length = |body: &[Statement]| count(body, |_| true);
        let is_chain = |body: &[Statement]| matches!(body, [Statement::If(..)]);
        let swaps = match (diverges(&yes), diverges(&no)) {
            _ if yes.is_empty() || no.is_empty() => yes.is_empty(),
            (true, true) => length(&no) < length(&yes),
            (false, false) if is_chain(&yes) != is_chain(&no) => is_chain(&yes),
            (false, false) => matches!(
                condition,
                Condition::Simple { relation: Some((_, Relation::NotEqual, _)), .. }
            ),
            (_, no_leaves) => no_leaves,
        };
        if swaps {
            (condition, yes, no) = (condition.opposite(), no, yes);
        }
        let rest = if diverges(&yes) { std::mem::take(&mut no) } else { Vec::new() };
        body.extend(match (&mut yes[..], &no[..]) {
            ([], []) => condition.text().reaches_guest.then(|| {
                Statement::Line(Text {
                    code: format!("_ = {}", condition.text().code),
                    ..condition.text()
                })
            }),
            ([Statement::If(inner, then, otherwise)], []) if otherwise.is_empty() => {
                Some(Statement::If(condition.and(inner.clone()), std::mem::take(then), Vec::new()))
            }
            ([Statement::Halt(halt)], []) if halt.starts_with("panic") => {
                let holds = condition.opposite().text();
                Some(Statement::Line(Text { code: format!("assert!({})", holds.code), ..holds }))
            }
            (
                [Statement::Assign { to, value: a, update: None }],
                [Statement::Assign { to: same, value: b, update: None }],
            ) if to == same => {
                let test = condition.text();
                let value = Text::of(
                    format!("if {} {{ {} }} else {{ {} }}", test.code, a.code, b.code),
                    &[&test, a, b],
                );
                Some(Statement::Assign { to: *to, value, update: None })
            }
            _ => Some(Statement::If(condition, yes, no)),
        });
        body.extend(rest.into_iter().chain(shared));
    }
}

/// Takes away what both ways end with, unless that only leaves.
fn take_shared_end(yes: &mut Vec<Statement>, no: &mut Vec<Statement>) -> Vec<Statement> {
    let count = yes.iter().rev().zip(no.iter().rev()).take_while(|(a, b)| a == b).count();
    if count == 1 && diverges(yes) {
        return Vec::new();
    }
    no.truncate(no.len() - count);
    yes.split_off(yes.len() - count)
}

/// `is_last` if the end of `body` is the function's.
fn unguard(body: &mut Vec<Statement>, is_last: bool) {
    let returns = Statement::Jump(Jump::Return);
    let ends_in_return = body.last() == Some(&returns);
    let end = body.len() - usize::from(ends_in_return);
    if let Some(index) = body[..end].iter().rposition(|it| !it.bodies().is_empty())
        && let Statement::If(condition, yes, no) = &body[index]
        && (is_last || ends_in_return)
        && (&yes[..], no.len()) == (std::slice::from_ref(&returns), 0)
        && (1..=MOST_SKIPPED).contains(&(end - index - 1))
        && !diverges(&body[..end])
    {
        let (condition, rest) =
            (condition.clone().opposite(), body.drain(index + 1..end).collect());
        body[index] = Statement::If(condition, rest, Vec::new());
    }
    let count = body.len();
    for (index, statement) in body.iter_mut().enumerate() {
        let is_last = is_last && index + 1 == count && !matches!(statement, Statement::Loop { .. });
        statement.bodies_mut().into_iter().for_each(|inner| unguard(inner, is_last));
    }
}
