//! What one source file needs of its crate's other modules, and which of its functions they can link to.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};
use syn::{FnArg, Item, Signature, UseTree, Visibility};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    /// What it imports from other modules, each with its module.
    pub imports: BTreeMap<String, String>,
    /// Those of them that it does anything with but call.
    pub not_only_called: BTreeSet<String>,
    /// The modules that it reaches in any other way.
    pub reached: BTreeSet<String>,
    /// Its `use` items for other crates.
    pub prelude: String,
    pub functions: BTreeMap<String, Linkable>,
    /// It has no function with a body, and keeps nothing to its crate.
    pub only_declares: bool,
    /// It has an `impl` for a type that is declared elsewhere.
    pub extends_others: bool,
    /// It has something whose reach cannot be told: a macro, a module in a file, or a path from `super`.
    pub is_entangled: bool,
}

/// A function that can be called through a pointer from another crate.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linkable {
    pub parameters: Vec<String>,
    /// With its arrow.
    pub result: String,
    /// The imports that those types name.
    pub types: BTreeSet<String>,
}

impl Outline {
    pub fn of(file: &syn::File) -> Self {
        let mut outline = Self { only_declares: true, ..Self::default() };
        let own: BTreeSet<_> = file.items.iter().filter_map(type_or_constant).collect();
        for item in &file.items {
            if let Item::Use(import) = item {
                outline.add_use(import);
            }
        }
        for item in &file.items {
            match item {
                Item::Use(_) => continue,
                Item::Fn(function) => {
                    outline.only_declares = false;
                    outline.add_function(&function.vis, &function.sig, &own);
                }
                // To Rust, a function with no body is only tokens.
                Item::Verbatim(tokens) => {
                    if let Ok(function) = syn::parse2::<syn::ForeignItemFn>(tokens.clone()) {
                        outline.add_function(&function.vis, &function.sig, &own);
                    }
                }
                Item::Impl(block) => {
                    let first = block.self_ty.to_token_stream().into_iter().next();
                    outline.extends_others |= first.is_none_or(|it| !own.contains(&it.to_string()));
                }
                Item::Macro(it) => outline.is_entangled |= it.ident.is_some(),
                Item::Mod(it) => outline.is_entangled |= it.content.is_none(),
                _ => {}
            }
            outline.scan(item.to_token_stream(), matches!(item, Item::Mod(_)));
        }
        outline
    }

    fn add_use(&mut self, import: &syn::ItemUse) {
        let is_plain = import.attrs.is_empty() && matches!(import.vis, Visibility::Inherited);
        match &import.tree {
            UseTree::Path(root) if root.ident == "crate" && is_plain => {
                self.add_modules(&root.tree);
            }
            UseTree::Path(root)
                if !["crate", "super", "self"].iter().any(|it| root.ident == it) =>
            {
                self.prelude += &import.to_token_stream().to_string();
            }
            _ => self.scan(import.to_token_stream(), false),
        }
    }

    fn add_modules(&mut self, tree: &UseTree) {
        match tree {
            UseTree::Path(module) => self.add_names(&module.ident.to_string(), &module.tree),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_modules(it)),
            UseTree::Name(module) => _ = self.reached.insert(module.ident.to_string()),
            UseTree::Rename(module) => _ = self.reached.insert(module.ident.to_string()),
            UseTree::Glob(_) => self.is_entangled = true,
        }
    }

    fn add_names(&mut self, module: &str, tree: &UseTree) {
        match tree {
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_names(module, it)),
            UseTree::Name(name) if name.ident != "self" => {
                self.imports.insert(name.ident.to_string(), module.into());
            }
            _ => _ = self.reached.insert(module.into()),
        }
    }

    /// `own` are the file's types and constants, which another crate could not name.
    fn add_function(&mut self, visibility: &Visibility, head: &Signature, own: &BTreeSet<String>) {
        let types = head.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(it) => Some(it.ty.to_token_stream()),
            FnArg::Receiver(_) => None,
        });
        let mut named = BTreeSet::new();
        types.clone().chain([head.output.to_token_stream()]).for_each(|it| words(it, &mut named));
        let is_foreign = |word: &String| !own.contains(word) && word != "impl" && word != "crate";
        let is_ordinary =
            head.to_token_stream().into_iter().next().is_some_and(|it| it.to_string() == "fn");
        // A name from a glob or a renaming would not be known where the function is declared again.
        let has_known_names = self.reached.is_empty() && named.iter().all(is_foreign);
        if is_ordinary
            && has_known_names
            && head.generics.params.is_empty()
            && matches!(visibility, Visibility::Public(_))
        {
            named.retain(|word| self.imports.contains_key(word));
            let (parameters, result) = (
                types.map(|it| it.to_string()).collect(),
                head.output.to_token_stream().to_string(),
            );
            self.functions
                .insert(head.ident.to_string(), Linkable { parameters, result, types: named });
        }
    }

    /// Within a module that is written out in the file, one `super` is only the file.
    fn scan(&mut self, tokens: TokenStream, is_in_module: bool) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            let word = match token {
                TokenTree::Ident(word) => word.to_string(),
                TokenTree::Group(group) => {
                    self.scan(group.stream(), is_in_module);
                    continue;
                }
                _ => continue,
            };
            match (&*word, tokens.get(index + 1), tokens.get(index + 3)) {
                // As in `pub(crate)`.
                ("crate" | "super", None, _) => self.only_declares = false,
                ("crate", _, Some(TokenTree::Ident(module))) => {
                    self.reached.insert(module.to_string());
                }
                ("super", _, next)
                    if is_in_module && next.is_none_or(|it| it.to_string() != "super") => {}
                ("crate" | "super" | "cfg", ..) => {
                    self.is_entangled |= word != "cfg" || !is_in_module;
                }
                (_, Some(TokenTree::Group(next)), _)
                    if next.delimiter() == Delimiter::Parenthesis => {}
                _ if self.imports.contains_key(&word) => _ = self.not_only_called.insert(word),
                _ => {}
            }
        }
    }
}

fn type_or_constant(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Mod(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn words(tokens: TokenStream, out: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(word) => _ = out.insert(word.to_string()),
            TokenTree::Group(group) => words(group.stream(), out),
            _ => {}
        }
    }
}
