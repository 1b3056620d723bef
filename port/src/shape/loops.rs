//! Finds a source's `while` and `for` again, in loops that a compiler has turned to test at their end.

use super::tree::{
    Condition, Head, Jump, Label, Relation, Statement, Text, count, has_jump, visit,
};
use super::variables::Variable;

/// `body` is a whole function's.
pub fn recognise(body: &mut Vec<Statement>) {
    let whole = body.clone();
    enclose_guarded(body);
    recognise_loops(body, None, &whole);
}

/// Sets a variable without looking at the guest.
fn is_setting(statement: &Statement) -> bool {
    matches!(statement, Statement::Assign { value, update: None, .. } if !value.reaches_guest)
}

/// Turns a return before the function's last loop into an `if` around that loop, where it returns what
/// the function would after no rounds.
fn enclose_guarded(body: &mut Vec<Statement>) -> Option<()> {
    let at = body.iter().rposition(|it| matches!(it, Statement::Loop { .. }))?;
    let guard = body[..at].iter().rposition(|it| !is_setting(it))?;
    let Statement::If(skips, early, otherwise) = &body[guard] else { return None };
    let (skips, mut first) = (skips.clone(), None);
    match (&early[..], &body[at + 1..], otherwise.len()) {
        ([Statement::Jump(Jump::Return)], [], 0) => {}
        ([Statement::Return(early)], [Statement::Return(late)], 0) => {
            let gives_it = |it: &Statement| {
                matches!(it, Statement::Assign { to, value, .. }
                    if value == early && late.is_only(*to) && !skips.text().reads.contains(to))
            };
            first = body[guard + 1..at].iter().position(gives_it);
            (early.reads.is_empty() && (first.is_some() || early == late)).then_some(())?;
        }
        _ => return None,
    }
    let mut inside: Vec<_> = body.drain(guard + 1..=at).collect();
    let first = first.map(|index| inside.remove(index));
    body.splice(
        guard..=guard,
        first.into_iter().chain([Statement::If(skips.opposite(), inside, Vec::new())]),
    );
    Some(())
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
            let (settings, last) = yes.split_at(yes.len().saturating_sub(1));
            // What is set for the loop alone can be set before its test as well.
            let is_own = |it: &Statement| matches!(it, Statement::Assign { to, .. } if mentions(yes, *to) == mentions(whole, *to));
            if let Some(whole_loop) = unrotated(condition, settings, last)
                && no.is_empty()
                && settings.iter().all(|it| is_setting(it) && is_own(it))
            {
                let (settings, at) = (settings.to_vec(), index);
                index += settings.len();
                body.splice(at..=at, settings.into_iter().chain([whole_loop]));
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
fn unrotated(guard: &Condition, settings: &[Statement], body: &[Statement]) -> Option<Statement> {
    let [only @ Statement::Loop { label, head, cycles, body }] = body else { return None };
    if let (
        Head::For(_, range),
        Condition::Simple { relation: Some((from, Relation::Less, to)), .. },
    ) = (head, guard)
    {
        return (range.code == self::range(from, to)).then(|| only.clone());
    }
    let again = exit_test(body.last(), *label)?.opposite();
    // The first test has a variable's first value in its place.
    let is_first = |early: &Text, late: &Text| {
        let set = settings.iter().rev().find_map(|it| match it {
            Statement::Assign { to, value, .. } if late.reads.contains(to) => Some((*to, value)),
            _ => None,
        });
        set.map_or(early == late, |(to, value)| late.is_only(to) && value == early)
    };
    let is_same = match (guard, &again) {
        (
            Condition::Simple { relation: Some((a, early, b)), .. },
            Condition::Simple { relation: Some((x, late, y)), .. },
        ) => early == late && is_first(a, x) && is_first(b, y),
        _ => is_first(&guard.text(), &again.text()),
    };
    let is_plain = *head == Head::Forever && is_same && !has_jump(body, Jump::Continue(*label));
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
    let is_step = |it: &Statement, side: &Text| matches!(it, Statement::Assign { to, update: Some(update), .. } if update == "+= 1" && side.is_only(*to));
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
    // Rust does not know that a `for` has a round, so what that sets for later must be set before.
    let (mut seen, mut leaves_unset) = (Vec::new(), false);
    visit(&round, &mut |statement| {
        if let Statement::Assign { to, value, .. } = statement {
            leaves_unset |= !seen.contains(to)
                && !value.reads.contains(to)
                && mentions(whole, *to) > mentions(&outer[index..=index], *to)
                && !outer[..index]
                    .iter()
                    .any(|it| matches!(it, Statement::Assign { to: set, .. } if set == to));
        }
        seen.extend(statement.mentions());
    });
    let is_counted = *to == counter
        && (!leaves_unset || *head != Head::Forever)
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
