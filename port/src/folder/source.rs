//! What a crate's source files declare now, whoever wrote them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use twinstep_twins::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The twin of this symbol.
    Twin(String),
    Mod,
    GuestFunction,
    Other,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    /// Its path in the crate, without `crate::`.
    pub module: String,
    pub kind: Kind,
    /// Of all its tokens, so that layout and plain comments do not count.
    pub hash: u64,
    /// The same for what its users depend on: a function's types, or all of anything else.
    pub interface: u64,
    pub bytes: Range<usize>,
}

#[derive(Default)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    pub declared: Vec<Declared>,
    pub imported: BTreeSet<String>,
    /// Where its last `use` ends.
    pub imports_end: usize,
    /// Each `mod name;`, with where its line begins.
    pub modules: BTreeMap<String, usize>,
}

/// The files under `src`, by module. The crate's root is `""`.
pub fn read(folder: &Path) -> Result<BTreeMap<String, File>> {
    let (mut files, mut work) = (BTreeMap::new(), vec![(String::new(), folder.join("src/lib.rs"))]);
    while let Some((module, path)) = work.pop() {
        let text =
            std::fs::read_to_string(&path).map_err(|cause| Error::about(path.display(), cause))?;
        let file = File::parse(&module, path, &text)?;
        for name in file.modules.keys() {
            let inner = if module.is_empty() { name.clone() } else { format!("{module}::{name}") };
            let stem = folder.join("src").join(inner.replace("::", "/"));
            work.extend(
                [stem.with_extension("rs"), stem.join("mod.rs")]
                    .into_iter()
                    .find(|it| it.is_file())
                    .map(|it| (inner, it)),
            );
        }
        files.insert(module, file);
    }
    Ok(files)
}

impl File {
    pub fn parse(module: &str, path: PathBuf, text: &str) -> Result<Self> {
        // The parser would pass over a byte order mark, and count its places without it.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_string();
        let parsed = syn::parse_file(&text).map_err(|cause| {
            Error::about(format!("{}:{}", path.display(), cause.span().start().line), cause)
        })?;
        let imports_end = parsed.attrs.last().map_or(0, |it| it.span().byte_range().end);
        let mut file = Self { path, text, imports_end, ..Self::default() };
        parsed.items.iter().for_each(|item| file.add(module, item, true));
        Ok(file)
    }

    fn add(&mut self, module: &str, item: &syn::Item, is_outermost: bool) {
        let tokens = item.to_token_stream();
        let bytes = tokens.span().byte_range();
        let (name, kind, interface) = match item {
            syn::Item::Use(import) if is_outermost => {
                self.imported.extend(words(import.tree.to_token_stream()));
                self.imports_end = bytes.end;
                return;
            }
            syn::Item::Mod(inner) => {
                let path = [module, &inner.ident.to_string()]
                    .join("::")
                    .trim_start_matches(':')
                    .to_owned();
                match &inner.content {
                    Some((_, items)) => items.iter().for_each(|item| self.add(&path, item, false)),
                    None if is_outermost => {
                        _ = self.modules.insert(inner.ident.to_string(), bytes.start);
                    }
                    None => {}
                }
                return;
            }
            syn::Item::Fn(function) => {
                (&function.sig.ident, hook_kind(&function.attrs), types_of(&function.sig))
            }
            // To Rust, a function with no body is only tokens.
            syn::Item::Verbatim(tokens) => {
                let Ok(function) = syn::parse2::<syn::ForeignItemFn>(tokens.clone()) else {
                    return;
                };
                let (name, module, interface) =
                    (function.sig.ident.to_string(), module.into(), hash(types_of(&function.sig)));
                self.declared.push(Declared {
                    name,
                    module,
                    kind: Kind::GuestFunction,
                    hash: hash(tokens.clone()),
                    interface,
                    bytes,
                });
                return;
            }
            syn::Item::Const(constant) => (
                &constant.ident,
                Kind::Other,
                [constant.ty.to_token_stream(), constant.expr.to_token_stream()]
                    .into_iter()
                    .collect(),
            ),
            syn::Item::Struct(view) => (&view.ident, Kind::Other, view.fields.to_token_stream()),
            syn::Item::Type(alias) => (&alias.ident, Kind::Other, alias.ty.to_token_stream()),
            _ => return,
        };
        self.declared.push(Declared {
            name: name.to_string(),
            module: module.into(),
            kind,
            hash: hash(tokens),
            interface: hash(interface),
            bytes,
        });
    }
}

fn hook_kind(attributes: &[syn::Attribute]) -> Kind {
    let hook = attributes
        .iter()
        .find(|it| it.path().segments.last().is_some_and(|last| last.ident == "hook"));
    let Some(syn::Meta::List(list)) = hook.map(|it| &it.meta) else { return Kind::Other };
    let is_mod = list
        .tokens
        .clone()
        .into_iter()
        .any(|it| ["mod", "before", "after", "at"].contains(&&*it.to_string()));
    match list.tokens.clone().into_iter().next().and_then(|first| syn::parse2(first.into()).ok()) {
        Some(syn::Lit::Str(symbol)) if !is_mod => Kind::Twin(symbol.value()),
        Some(syn::Lit::Int(address)) if !is_mod => {
            Kind::Twin(format!("{:#010x}", address.base10_parse::<u32>().unwrap_or(0)))
        }
        _ => Kind::Mod,
    }
}

fn types_of(signature: &syn::Signature) -> TokenStream {
    let types = signature.inputs.iter().filter_map(|input| {
        if let syn::FnArg::Typed(it) = input { Some(it.ty.to_token_stream()) } else { None }
    });
    types.chain([signature.output.to_token_stream()]).collect()
}

/// Each token but the commas and the brackets, which a formatter adds and drops.
fn words(tokens: TokenStream) -> Vec<String> {
    let of_tree = |tree| match tree {
        TokenTree::Group(group) => [
            words(group.stream()),
            vec![
                String::new();
                usize::from(group.delimiter() == proc_macro2::Delimiter::Parenthesis)
            ],
        ]
        .concat(),
        TokenTree::Punct(mark) if mark.as_char() == ',' => Vec::new(),
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(of_tree).collect()
}

fn hash(tokens: TokenStream) -> u64 {
    xxh3_64(words(tokens).join(" ").as_bytes())
}
