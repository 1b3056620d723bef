//! What stands between an attribute's parentheses.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitStr, Path, Result, Token, parenthesized};

pub struct HookOptions {
    pub symbol: LitStr,
    pub cycles: Option<Expr>,
    pub cases: Option<Path>,
    pub uses: Vec<Path>,
    pub calls: Vec<Path>,
    pub vu0: Vec<Expr>,
    pub aliasing: bool,
}

impl Parse for HookOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self {
            symbol: input.parse()?,
            cycles: None,
            cases: None,
            uses: Vec::new(),
            calls: Vec::new(),
            vu0: Vec::new(),
            aliasing: false,
        };
        while another(input)? {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "cycles" => options.cycles = Some(assigned(input)?),
                "cases" => options.cases = Some(assigned(input)?),
                "uses" => options.uses = list(input)?,
                "calls" => options.calls = list(input)?,
                "vu0" => options.vu0 = list(input)?,
                "aliasing" => options.aliasing = true,
                _ => {
                    let known = "expected `cycles`, `cases`, `uses`, `calls`, `vu0` or `aliasing`";
                    return Err(Error::new(key.span(), known));
                }
            }
        }
        Ok(options)
    }
}

pub struct StructOptions {
    pub name: Option<LitStr>,
    pub size: Option<Expr>,
}

impl Parse for StructOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let name: Option<LitStr> = input.parse()?;
        let mut size = None;
        if if name.is_some() { another(input)? } else { !input.is_empty() } {
            let key: Ident = input.parse()?;
            if key != "size" {
                return Err(Error::new(key.span(), "expected `size`"));
            }
            size = Some(assigned(input)?);
        }
        Ok(Self { name, size })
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
