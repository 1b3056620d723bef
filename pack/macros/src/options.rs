//! What stands between an attribute's parentheses.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitInt, LitStr, Path, Result, Token, parenthesized};

/// A function's name, or its address as `0x..`.
pub struct Symbol(pub String);

impl Parse for Symbol {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self(match input.parse::<Option<LitInt>>()? {
            Some(address) => format!("{:#010x}", address.base10_parse::<u32>()?),
            None if input.is_empty() => String::new(),
            None => input.parse::<LitStr>()?.value(),
        }))
    }
}

#[derive(Default)]
pub enum Kind {
    #[default]
    Instead,
    Before,
    After,
    At(Expr),
}

#[derive(Default)]
pub struct HookOptions {
    pub symbol: String,
    pub kind: Kind,
    pub is_mod: bool,
    pub cycles: Option<Expr>,
    pub cases: Option<Path>,
    pub uses: Vec<Path>,
    pub calls: Vec<Path>,
    pub dead: Vec<Path>,
    pub vu0: Vec<Expr>,
    pub aliasing: bool,
    pub frame: Option<Expr>,
    /// `calls(..)`.
    pub compares_every_call: bool,
}

impl Parse for HookOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self { symbol: input.parse::<Symbol>()?.0, ..Self::default() };
        while another(input)? {
            let key = Ident::parse_any(input)?;
            match key.to_string().as_str() {
                "before" | "after" | "at" if !matches!(options.kind, Kind::Instead) => {
                    return Err(Error::new(key.span(), "give one of `before`, `after` and `at`"));
                }
                "before" => options.kind = Kind::Before,
                "after" => options.kind = Kind::After,
                "at" => options.kind = Kind::At(assigned(input)?),
                "mod" => options.is_mod = true,
                "cycles" => options.cycles = Some(assigned(input)?),
                "cases" => options.cases = Some(assigned(input)?),
                "uses" => options.uses = list(input)?,
                "calls" => {
                    let inside;
                    parenthesized!(inside in input);
                    options.compares_every_call = inside.parse::<Option<Token![..]>>()?.is_some();
                    options.calls.extend(inside.parse_terminated(Path::parse, Token![,])?);
                }
                "frame" => options.frame = Some(assigned(input)?),
                "dead" => options.dead = list(input)?,
                "vu0" => options.vu0 = list(input)?,
                "aliasing" => options.aliasing = true,
                _ => {
                    let known = "expected `cycles`, `cases`, `uses`, `calls`, `frame`, `dead`, `vu0`, \
                                 `aliasing`, `mod`, `before`, `after` or `at`";
                    return Err(Error::new(key.span(), known));
                }
            }
        }
        if options.compares_every_call && options.frame.is_none() {
            return Err(input.error("`calls(..)` needs `frame = ..`"));
        }
        options.is_mod |= !matches!(options.kind, Kind::Instead);
        Ok(options)
    }
}

pub struct StructOptions {
    pub name: Option<LitStr>,
    pub size: Option<Expr>,
    pub align: Option<Expr>,
}

impl Parse for StructOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self { name: input.parse()?, size: None, align: None };
        let mut has_more = if options.name.is_some() { another(input)? } else { !input.is_empty() };
        while has_more {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "size" => options.size = Some(assigned(input)?),
                "align" => options.align = Some(assigned(input)?),
                _ => return Err(Error::new(key.span(), "expected `size` or `align`")),
            }
            has_more = another(input)?;
        }
        Ok(options)
    }
}

/// Takes a comma, and says whether an option follows it.
fn another(input: ParseStream) -> Result<bool> {
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(!input.is_empty())
}

fn assigned<T: Parse>(input: ParseStream) -> Result<T> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn list<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    let inside;
    parenthesized!(inside in input);
    Ok(inside.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}
