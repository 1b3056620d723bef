//! Rewrites nested statements into the forms that people write: no jump to where control goes anyway,
//! early returns, and `while` and `for`.

use super::tree::{
    Condition, Head, Jump, Label, Relation, Statement, Text, count, diverges, has_jump,
};
use super::variables::Variable;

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
    let whole = body.clone();
    recognise_loops(body, None, &whole);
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
        body.extend(rest);
    }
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

/// The condition on which `statement` ends the loop, if that is all it does.
fn exit_test(statement: Option<&Statement>, label: Label) -> Option<Condition> {
    match statement? {
        Statement::If(condition, yes, no)
            if no.is_empty() && *yes == [Statement::Jump(Jump::Break(label))] =>
        {
            Some(condition.clone())
        }
        _ => None,
    }
}

/// `guard` holds where `body` begins.
fn recognise_loops(body: &mut Vec<Statement>, guard: Option<&Condition>, whole: &[Statement]) {
    let mut index = 0;
    while index < body.len() {
        if let Statement::If(condition, yes, no) = &mut body[index] {
            recognise_loops(yes, Some(condition), whole);
            recognise_loops(no, None, whole);
            if let Some(whole_loop) = unrotated(condition, yes).filter(|_| no.is_empty()) {
                body[index] = whole_loop;
            }
        } else {
            body[index]
                .bodies_mut()
                .into_iter()
                .for_each(|inner| recognise_loops(inner, None, whole));
        }
        if let Statement::Loop { label, head: head @ Head::Forever, body: inner, .. } =
            &mut body[index]
            && let Some(condition) = exit_test(inner.first(), *label)
        {
            *head = Head::While(condition.opposite());
            inner.remove(0);
        }
        // A `for` takes in the statement that began its count.
        index += usize::from(make_for(body, index, guard, whole).is_none());
    }
}

/// A compiler tests a loop's condition once before it, and again at the end of each round.
fn unrotated(guard: &Condition, body: &[Statement]) -> Option<Statement> {
    let [only @ Statement::Loop { label, head, cycles, body }] = body else { return None };
    if let (
        Head::For(_, range),
        Condition::Simple { relation: Some((from, Relation::Less, to)), .. },
    ) = (head, guard)
    {
        return (range.code == self::range(from, to)).then(|| only.clone());
    }
    let again = exit_test(body.last(), *label)?.opposite();
    let is_plain = *head == Head::Forever
        && again.text().code == guard.text().code
        && !has_jump(body, Jump::Continue(*label));
    let body = body[..body.len() - 1].to_vec();
    is_plain.then_some(Statement::Loop {
        label: *label,
        head: Head::While(again),
        cycles: *cycles,
        body,
    })
}

fn range(from: &Text, to: &Text) -> String {
    format!("{}..{}", from.code, to.code)
}

fn mentions(body: &[Statement], variable: Variable) -> usize {
    count(body, |statement| statement.mentions().contains(&variable))
}

fn assignments(body: &[Statement], variable: Variable) -> usize {
    count(body, |statement| matches!(statement, Statement::Assign { to, .. } if *to == variable))
}

fn number(text: &Text) -> Option<i64> {
    let digits = text.code.replace('_', "");
    digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16))
        .ok()
}

/// Makes the loop at `index` a `for`, if it counts up by one to a bound that stays the same.
fn make_for(
    outer: &mut Vec<Statement>,
    index: usize,
    guard: Option<&Condition>,
    whole: &[Statement],
) -> Option<()> {
    let Statement::Loop { label, head, cycles, body } = &outer[index] else { return None };
    let (goes_on, mut round) = match head {
        Head::While(condition) => (condition.clone(), body.clone()),
        Head::Forever => {
            (exit_test(body.last(), *label)?.opposite(), body[..body.len() - 1].to_vec())
        }
        Head::For(..) => return None,
    };
    let Condition::Simple {
        relation: Some((left, relation @ (Relation::Less | Relation::NotEqual), right)),
        ..
    } = goes_on
    else {
        return None;
    };
    let is_step = |it: &Statement, side: &Text| matches!(it, Statement::Assign { to, update: Some(update), .. } if update == "+= 1" && side.reads == [*to] && !side.code.contains([' ', '(', '.']));
    let sides = [(&left, &right), (&right, &left)]
        .into_iter()
        .take(if relation == Relation::Less { 1 } else { 2 });
    let (step, counter, bound) = sides.into_iter().find_map(|(own, bound)| {
        Some((round.iter().rposition(|it| is_step(it, own))?, own.reads[0], bound))
    })?;
    let first =
        outer[..index].iter().rposition(|it| mentions(std::slice::from_ref(it), counter) > 0)?;
    let Statement::Assign { to, value: from, update: None } = &outer[first] else { return None };

    let stays = |text: &Text, code: &[Statement]| {
        !text.reaches_guest && text.reads.iter().all(|&it| assignments(code, it) == 0)
    };
    let is_guarded = |guard: &Condition| {
        let tests = if let Condition::All(parts) = guard {
            &parts[..]
        } else {
            std::slice::from_ref(guard)
        };
        tests.iter().any(|test| matches!(test, Condition::Simple { relation: Some((a, Relation::Less, b)), .. } if (&a.code, &b.code) == (&from.code, &bound.code)))
            && stays(bound, &outer[..index])
            && stays(from, &outer[..index])
    };
    let has_a_round = number(from).zip(number(bound)).is_some_and(|(from, to)| from < to)
        || guard.is_some_and(is_guarded);
    let is_counted = *to == counter
        && (has_a_round || relation == Relation::Less && *head != Head::Forever)
        && stays(bound, &outer[index..=index])
        && stays(from, &outer[first..index])
        && assignments(body, counter) == 1
        && mentions(&round[step + 1..], counter) == 0
        && !has_jump(body, Jump::Continue(*label))
        && mentions(whole, counter) == 2 + mentions(&round, counter);
    is_counted.then_some(())?;
    round.remove(step);
    let head = Head::For(counter, Text::of(range(from, bound), &[from, bound]));
    outer[index] = Statement::Loop { label: *label, head, cycles: *cycles, body: round };
    outer.remove(first);
    Some(())
}
