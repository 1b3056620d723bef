//! Rust identifiers for the program's names, whatever characters those have.

use rustc_hash::FxHashSet;

/// Rust's keywords, and the words that the generated code has a use for.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return self static struct super trait true try type typeof unsafe unsized use virtual where while \
    yield Self g real field hook guest_fn guest_struct mmi frame cycles calls vu0 size at name \
    assert panic never_reached from_unsigned drop core std twinstep_pack i8 i16 i32 i64 i128 u8 u16 u32 u64 \
    u128 f32 f64 bool usize F32 Guest Mat4 Pack Ptr VarArgs Vec4 Divide Tlb Sum Lanes Default Option \
    Result Some None Ok Err Box Vec String Copy Clone Send Sync Sized Drop Fn Iterator From Into";
const LONGEST: usize = 64;

/// The names that are in use in one scope.
#[derive(Clone, Default)]
pub struct Scope(FxHashSet<String>);

pub fn is_keyword(name: &str) -> bool {
    RESERVED.split(' ').take_while(|&word| word != "g").any(|word| word == name)
}

/// Whether a reserved word is only one of attributes.
pub fn is_free_in_functions(name: &str) -> bool {
    ["frame", "cycles", "calls", "vu0", "size", "at", "name"].contains(&name)
}

impl Scope {
    pub fn with_reserved() -> Self {
        Self(RESERVED.split(' ').map(String::from).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Takes `wanted`, or the nearest name that is free both here and by `is_taken`.
    pub fn take(&mut self, wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
        let joint = if wanted.ends_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
        let is_camel =
            wanted.starts_with(char::is_uppercase) && wanted.contains(char::is_lowercase);
        let second = (is_keyword(wanted) && !is_camel).then(|| format!("{wanted}_"));
        let numbered =
            (2..).map(|number| format!("{wanted}{}{number}", if is_camel { "" } else { joint }));
        let mut candidates = [wanted.to_owned()].into_iter().chain(second).chain(numbered);
        let name = candidates
            .find(|name| !self.has(name) && !is_keyword(name) && !is_taken(name))
            .unwrap_or_default();
        self.0.insert(name.clone());
        name
    }
}

/// `patNum` is `pat_num`, and `CLOUD::Move` is `cloud_move`. `fallback` comes before a name that has no
/// letter to begin with.
pub fn snake_case(name: &str, fallback: &str) -> String {
    let characters: Vec<_> = name.chars().take(LONGEST).collect();
    let mut spaced = String::new();
    for (index, &c) in characters.iter().enumerate() {
        let (before, after) =
            (index.checked_sub(1).map(|it| characters[it]), characters.get(index + 1));
        let begins_word = c.is_ascii_uppercase()
            && before.is_some_and(|it| {
                it.is_ascii_lowercase()
                    || it.is_ascii_alphanumeric() && after.is_some_and(char::is_ascii_lowercase)
            });
        if !c.is_ascii_alphanumeric() || begins_word {
            spaced.push(' ');
        }
        spaced.extend(c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()));
    }
    let name = spaced.split_whitespace().collect::<Vec<_>>().join("_");
    match name.chars().next() {
        Some('a'..='z') => name,
        Some(_) => format!("{fallback}_{name}"),
        None => fallback.into(),
    }
}

pub fn camel_case(name: &str) -> String {
    let words = snake_case(name, "type");
    let name: String =
        words.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    // A name with no small letter could be a constant's.
    if name.contains(char::is_lowercase) { name } else { name + "Type" }
}

pub fn constant_case(name: &str) -> String {
    snake_case(name, "data").to_ascii_uppercase()
}

/// Text from the program, made safe for a line of a comment.
pub fn for_comment(text: &str) -> String {
    let is_plain = |c: char| c == ' ' || c.is_ascii_graphic() && c != '`';
    text.chars()
        .take(4 * LONGEST)
        .flat_map(|c| {
            if is_plain(c) { vec![c] } else { c.escape_default().filter(|&c| c != '`').collect() }
        })
        .collect()
}
