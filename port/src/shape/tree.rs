//! Nested statements, whose expressions are already Rust text.

use super::variables::Variable;

/// The block that a loop begins with, or that a labelled block is followed by.
pub type Label = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub code: String,
    pub reads: Vec<Variable>,
    /// Whether it reaches the guest, and so may give something else when it runs again.
    pub reaches_guest: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    NotLess,
    Equal,
    NotEqual,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Simple {
        text: Text,
        opposite: String,
        /// For a comparison of integers, its two sides.
        relation: Option<(Text, Relation, Text)>,
    },
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    /// Out of a labelled block.
    Leave(Label),
    Break(Label),
    Continue(Label),
    /// With no result.
    Return,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Head {
    #[default]
    Forever,
    While(Condition),
    For(Variable, Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Line(Text),
    /// `update` is the same as `+= 1` or the like, where it can be written so.
    Assign {
        to: Variable,
        value: Text,
        update: Option<String>,
    },
    Let {
        variable: Variable,
        is_mutable: bool,
        value: Option<Text>,
    },
    If(Condition, Vec<Statement>, Vec<Statement>),
    Loop {
        label: Label,
        head: Head,
        cycles: u32,
        body: Vec<Statement>,
    },
    Block(Label, Vec<Statement>),
    /// Each arm's pattern and body.
    Match(Text, Vec<(String, Vec<Statement>)>),
    Jump(Jump),
    Return(Text),
    /// A macro that panics.
    Halt(&'static str),
}

impl Text {
    pub fn plain(code: impl Into<String>) -> Self {
        Self { code: code.into(), ..Self::default() }
    }

    /// Whether it is this variable, and no more.
    pub fn is_only(&self, variable: Variable) -> bool {
        self.reads == [variable] && self.code.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// `code`, which is made of these parts.
    pub fn of(code: String, parts: &[&Self]) -> Self {
        let reads = parts.iter().flat_map(|part| part.reads.iter().copied()).collect();
        Self { code, reads, reaches_guest: parts.iter().any(|part| part.reaches_guest) }
    }
}

impl Condition {
    pub fn opposite(self) -> Self {
        match self {
            Self::Simple { text, opposite, relation } => {
                let flip = |relation| match relation {
                    Relation::Less => Relation::NotLess,
                    Relation::NotLess => Relation::Less,
                    Relation::Equal => Relation::NotEqual,
                    Relation::NotEqual => Relation::Equal,
                };
                let relation = relation.map(|(a, relation, b)| (a, flip(relation), b));
                Self::Simple {
                    opposite: text.code.clone(),
                    text: Text { code: opposite, ..text },
                    relation,
                }
            }
            Self::All(parts) => Self::Any(parts.into_iter().map(Self::opposite).collect()),
            Self::Any(parts) => Self::All(parts.into_iter().map(Self::opposite).collect()),
        }
    }

    pub fn and(self, other: Self) -> Self {
        let parts = |it| if let Self::All(parts) = it { parts } else { vec![it] };
        Self::All([parts(self), parts(other)].concat())
    }

    pub fn or(self, other: Self) -> Self {
        self.opposite().and(other.opposite()).opposite()
    }

    pub fn text(&self) -> Text {
        let (parts, joint) = match self {
            Self::Simple { text, .. } => return text.clone(),
            Self::All(parts) => (parts, " && "),
            Self::Any(parts) => (parts, " || "),
        };
        let texts: Vec<_> = parts.iter().map(Self::text).collect();
        let wrap = |(part, text): (&Self, &Text)| match part {
            Self::Simple { .. } => text.code.clone(),
            _ => format!("({})", text.code),
        };
        let code = parts.iter().zip(&texts).map(wrap).collect::<Vec<_>>().join(joint);
        Text::of(code, &texts.iter().collect::<Vec<_>>())
    }
}

impl Statement {
    pub fn bodies(&self) -> Vec<&Vec<Self>> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Loop { body, .. } | Self::Block(_, body) => vec![body],
            Self::Match(_, arms) => arms.iter().map(|(_, body)| body).collect(),
            _ => Vec::new(),
        }
    }

    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::If(_, yes, no) => vec![yes, no],
            Self::Loop { body, .. } | Self::Block(_, body) => vec![body],
            Self::Match(_, arms) => arms.iter_mut().map(|(_, body)| body).collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that it reads and writes itself, without its bodies.
    pub fn mentions(&self) -> Vec<Variable> {
        match self {
            Self::Line(text) | Self::Match(text, _) | Self::Return(text) => text.reads.clone(),
            Self::Loop { head: Head::For(_, text), .. } | Self::Let { value: Some(text), .. } => {
                text.reads.clone()
            }
            Self::Assign { to, value, .. } => [&value.reads[..], &[*to]].concat(),
            Self::If(condition, ..) | Self::Loop { head: Head::While(condition), .. } => {
                condition.text().reads
            }
            _ => Vec::new(),
        }
    }
}

/// Visits each statement, at any depth.
pub fn visit<'a>(body: &'a [Statement], visitor: &mut impl FnMut(&'a Statement)) {
    for statement in body {
        visitor(statement);
        statement.bodies().into_iter().for_each(|body| visit(body, visitor));
    }
}

pub fn count(body: &[Statement], is_counted: impl Fn(&Statement) -> bool) -> usize {
    let mut count = 0;
    visit(body, &mut |statement| count += usize::from(is_counted(statement)));
    count
}

pub fn has_jump(body: &[Statement], jump: Jump) -> bool {
    count(body, |statement| *statement == Statement::Jump(jump)) > 0
}

/// Whether control never reaches the end of `body`.
pub fn diverges(body: &[Statement]) -> bool {
    match body.last() {
        Some(Statement::Jump(_) | Statement::Return(_) | Statement::Halt(_)) => true,
        Some(last @ (Statement::If(..) | Statement::Match(..))) => {
            last.bodies().into_iter().all(|it| diverges(it))
        }
        Some(Statement::Loop { label, head: Head::Forever, body, .. }) => {
            !has_jump(body, Jump::Break(*label))
        }
        Some(Statement::Block(label, body)) => {
            diverges(body) && !has_jump(body, Jump::Leave(*label))
        }
        _ => false,
    }
}
