//! `#[hook]` and `#[guest_fn]`.
//!
//! Each gives a Rust function and, in the type namespace, an empty struct of the same name that
//! carries the declaration. One `use` brings both.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Error, Expr, FnArg, ForeignItemFn, Ident, ItemFn, Lit, Meta, Pat, Path, Result,
    ReturnType, Signature, Type, Visibility,
};

use crate::options::{HookOptions, Kind, Symbol};

/// About what a call and its return cost.
const DEFAULT_CYCLES: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Value,
    In,
    InOut,
    Text,
}

struct Parameter {
    name: Ident,
    written: Type,
    /// Without its `&` or `&mut`.
    value: Type,
    passing: Passing,
}

struct Function {
    /// The crate that the generated code names.
    root: TokenStream,
    name: Ident,
    guest: Ident,
    guest_type: Type,
    parameters: Vec<Parameter>,
    /// `None` for `()`.
    result: Option<Type>,
}

pub fn guest_fn(root: &TokenStream, symbol: &Symbol, item: &ForeignItemFn) -> Result<TokenStream> {
    let function = Function::parse(root, &item.sig)?;
    let ForeignItemFn { attrs, vis, .. } = item;
    let (name, head, call) =
        (&function.name, function.head(), function.guest_call(&quote!(Function)));
    let address = hidden("address");
    let (head_at, call_at) = (
        function.head_with(&quote!(#address: u32,)),
        function.guest_call(&quote!(Address(#address))),
    );
    let marker = function.marker(vis, &symbol.0, &quote!(::core::option::Option::None));
    Ok(quote! {
        #(#attrs)*
        #[allow(dead_code, clippy::too_many_arguments)]
        #vis fn #name #head { #call }
        #marker

        impl #name {
            /// Calls the function at an address, which has this signature.
            #[allow(dead_code, clippy::too_many_arguments)]
            #[inline]
            #vis fn at #head_at { #call_at }
        }
    })
}

pub fn hook(root: &TokenStream, options: &HookOptions, item: &ItemFn) -> Result<TokenStream> {
    let mut function = Function::parse(root, &item.sig)?;
    function.check(&options.kind, &item.sig)?;
    let ItemFn { attrs, vis, sig, block } = item;
    let (name, guest, head) = (function.name.clone(), function.guest.clone(), function.head());
    let names: Vec<_> = function.parameters.iter().map(|p| p.name.clone()).collect();
    let dead = &options.dead;
    let twin_call = framed(options, &guest, &quote!(#name::__twin(#guest, #(#names),*)));
    let (call, original) = if let Kind::Instead = options.kind {
        let (through_hook, past_hook) =
            (function.guest_call(&quote!(Function)), function.guest_call(&quote!(Original)));
        let call = quote! {
            if #guest.__enters_twin(<#name as #root::Function>::DECLARATION) {
                #(#guest.mark_dead(#guest.pointer_to(#dead), 1);)*
                #twin_call
            } else {
                #through_hook
            }
        };
        let original = quote! {
            /// Runs the guest's own code for this function.
            #[inline]
            #vis fn original #head { #past_hook }
        };
        (call, original)
    } else {
        (twin_call, quote!())
    };
    let takes_result = matches!(options.kind, Kind::After) && function.result.is_some();
    if takes_result {
        function.parameters.pop();
    }
    let body = Signature { ident: format_ident!("__twin"), ..sig.clone() };
    let lints = attrs.iter().filter(|attr| attr.path().is_ident("allow"));
    let enter = function.enter(options, takes_result);
    let shaper = options.cases.as_ref().map(|path| function.shaper(path));
    let marker = function.marker(vis, &options.symbol, &function.twin(options, attrs));
    Ok(quote! {
        #(#attrs)*
        #[allow(dead_code, clippy::too_many_arguments)]
        #[inline]
        #vis fn #name #head { #call }

        #marker

        #[allow(clippy::too_many_arguments)]
        impl #name {
            #(#lints)* #body #block
            #original
            #enter
            #shaper
        }
    })
}

/// A call of the twin, inside its frame if it has one.
fn framed(options: &HookOptions, guest: &Ident, call: &TokenStream) -> TokenStream {
    let Some(frame) = &options.frame else { return call.clone() };
    let ([outer, answer], cycles) = (["outer", "answer"].map(hidden), cycles(options));
    quote!({
        let #outer = #guest.__push_frame(#frame, #cycles);
        let #answer = #call;
        #guest.__return_to(#outer);
        #answer
    })
}

fn cycles(options: &HookOptions) -> TokenStream {
    options.cycles.as_ref().map_or(quote!(#DEFAULT_CYCLES), |it| quote!(#it))
}

impl Function {
    fn parse(root: &TokenStream, signature: &Signature) -> Result<Self> {
        let mut inputs = signature.inputs.iter().enumerate().map(Parameter::parse);
        let first = inputs.next().transpose()?.filter(|first| first.passing == Passing::InOut);
        let Some(first) = first else {
            return Err(Error::new_spanned(signature, "the first parameter must be `&mut Guest`"));
        };
        let parameters = inputs.collect::<Result<Vec<_>>>()?;
        if !signature.generics.params.is_empty() {
            return Err(Error::new_spanned(signature, "a guest function is not generic"));
        }
        if let Some(early) = parameters.iter().rev().skip(1).find(|p| is_named(&p.value, "VarArgs"))
        {
            return Err(Error::new_spanned(&early.written, "variable arguments come last"));
        }
        let result = match &signature.output {
            ReturnType::Default => None,
            ReturnType::Type(_, result) => Some((**result).clone()),
        };
        let (root, name) = (root.clone(), signature.ident.clone());
        Ok(Self { root, name, guest: first.name, guest_type: first.written, parameters, result })
    }

    fn check(&self, kind: &Kind, signature: &Signature) -> Result<()> {
        let is_result = |last: &Parameter| {
            let (written, result) = (&last.written, &self.result);
            quote!(#written).to_string() == quote!(#result).to_string()
        };
        let broken = match kind {
            _ if self.parameters.iter().any(|p| p.passing == Passing::Text) => {
                "a hook takes a string as `Ptr<u8>`; `Guest::string` reads it"
            }
            Kind::Before | Kind::At(_) if self.result.is_some() => "this hook returns nothing",
            Kind::At(_) if !self.parameters.is_empty() => {
                "a hook at an instruction has no arguments; `Guest::gpr` reads the registers"
            }
            Kind::After
                if self.result.is_some() && !self.parameters.last().is_some_and(is_result) =>
            {
                "the last parameter must be the original's result"
            }
            _ => return Ok(()),
        };
        Err(Error::new_spanned(signature, broken))
    }

    fn result(&self) -> TokenStream {
        self.result.as_ref().map_or(quote!(()), |result| quote!(#result))
    }

    /// The signature after the name.
    fn head(&self) -> TokenStream {
        self.head_with(&quote!())
    }

    /// The same, with more parameters after the guest.
    fn head_with(&self, more: &TokenStream) -> TokenStream {
        let (Self { guest, guest_type, .. }, result) = (self, self.result());
        let inputs =
            self.parameters.iter().map(|Parameter { name, written, .. }| quote!(#name: #written));
        quote!((#guest: #guest_type, #more #(#inputs),*) -> #result)
    }

    fn guest_call(&self, target: &TokenStream) -> TokenStream {
        let Self { root, name, guest, .. } = self;
        let (private, result) = (quote!(#root::__private), self.result());
        let [words, cursor] = ["words", "cursor"].map(hidden);
        let (mut steps, mut outputs) = (Vec::new(), Vec::new());
        for (index, Parameter { name, passing, .. }) in self.parameters.iter().enumerate() {
            let local = local(index);
            let value = match passing {
                Passing::Value => quote!(#name),
                Passing::In => quote!(#guest.__place(#private::bytes_of(#name))),
                Passing::InOut => quote!(#guest.__place(#private::bytes_of(&*#name))),
                Passing::Text => quote!(#guest.__place(#name.to_bytes_with_nul())),
            };
            steps.push(quote!(let #local = #value; #cursor.put(#local);));
            if *passing == Passing::InOut {
                outputs.push(quote!((#local, #private::bytes_of_mut(#name))));
            }
        }
        let declaration = quote!(<#name as #root::Function>::DECLARATION);
        let count = self.word_count();
        quote! {
            let mut #words = [0; #count + <#result as #root::ByValue>::PASSED.words()];
            #[allow(unused_mut, unused_variables)]
            let mut #cursor = #private::Words(&mut #words);
            #(#steps)*
            #guest.__call(#declaration, #private::Target::#target, &mut #words, &mut [#(#outputs),*]);
            <#result as #root::ByValue>::load(&#words[#count..])
        }
    }

    /// Of the arguments.
    fn word_count(&self) -> TokenStream {
        let root = &self.root;
        let counts = self.parameters.iter().map(|Parameter { value, passing, .. }| {
            if *passing == Passing::Value {
                quote!(<#value as #root::ByValue>::PASSED.words())
            } else {
                quote!(1)
            }
        });
        quote!((0 #(+ #counts)*))
    }

    fn marker(&self, vis: &Visibility, symbol: &str, twin: &TokenStream) -> TokenStream {
        let (Self { root, name, .. }, result) = (self, self.result());
        let private = quote!(#root::__private);
        let parameters =
            self.parameters.iter().map(|Parameter { name, value, passing, .. }| {
                let name = name.unraw().to_string().trim_end_matches('_').to_owned();
                let (passing, layout) = match passing {
                    Passing::Value => (quote!(Value), quote!(<#value as #root::ByValue>::PASSED)),
                    Passing::In => (quote!(In), quote!(<#value as #root::Value>::LAYOUT)),
                    Passing::InOut => (quote!(InOut), quote!(<#value as #root::Value>::LAYOUT)),
                    Passing::Text => (quote!(Text), quote!(<u8 as #root::Value>::LAYOUT)),
                };
                quote!(#private::Parameter {
                    name: #private::Text::new(#name),
                    passing: #private::Passing::#passing,
                    layout: #layout,
                })
            });
        quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types)]
            #vis struct #name {}

            impl #root::Function for #name {
                type Result = #result;
                const DECLARATION: &'static #private::Declaration = &#private::Declaration {
                    symbol: #private::Name::new(#symbol),
                    parameters: #private::List::new(&[#(#parameters),*]),
                    result: <#result as #root::ByValue>::PASSED,
                    twin: #twin,
                };
            }
        }
    }

    fn twin(&self, options: &HookOptions, attrs: &[Attribute]) -> TokenStream {
        let Self { root, name, .. } = self;
        let private = quote!(#root::__private);
        let HookOptions { calls, dead, vu0, aliasing, is_mod, compares_every_call, .. } = options;
        let has_frame = options.frame.is_some();
        let cycles = if has_frame { quote!(0) } else { cycles(options) };
        let (globals, functions): (Vec<_>, Vec<_>) =
            options.uses.iter().partition(|p| is_constant(p));
        let shape = if options.cases.is_some() {
            quote!(::core::option::Option::Some(#name::__shape))
        } else {
            quote!(::core::option::Option::None)
        };
        let (kind, offset) = match &options.kind {
            Kind::Instead => (quote!(Instead), quote!(0)),
            Kind::Before => (quote!(Before), quote!(0)),
            Kind::After => (quote!(After), quote!(0)),
            Kind::At(offset) => (quote!(At), quote!(#offset)),
        };
        let notes = documentation(attrs);
        quote!(::core::option::Option::Some(&#private::Twin {
            enter: #name::__enter,
            shape: #shape,
            kind: #private::Kind::#kind,
            offset: #offset,
            is_mod: #is_mod,
            aliasing: #aliasing,
            has_frame: #has_frame,
            compares_every_call: #compares_every_call,
            cycles: #cycles,
            globals: #private::List::new(&[#(#globals.__declaration(),)* #(#dead.__declaration(),)*]),
            functions: #private::List::new(&[#(#private::declaration::<#functions>),*]),
            calls: #private::List::new(&[#(#private::declaration::<#calls>),*]),
            vu0: #private::List::new(&[#(#vu0),*]),
            notes: #private::Text::new(#notes),
        }))
    }

    /// From words to the twin's typed arguments, and back.
    fn enter(&self, options: &HookOptions, takes_result: bool) -> TokenStream {
        let (root, result) = (&self.root, self.result());
        let private = quote!(#root::__private);
        let [host, guest, words, cursor, answer] =
            ["host", "guest", "words", "cursor", "answer"].map(hidden);
        let taken = self.taking(&guest, &cursor);
        let (mut passed, mut stored) = (Vec::new(), Vec::new());
        for (index, parameter) in self.parameters.iter().enumerate() {
            let local = local(index);
            passed.push(match parameter.passing {
                Passing::Value => quote!(#local),
                Passing::InOut => quote!(&mut #local),
                Passing::In | Passing::Text => quote!(&#local),
            });
            if parameter.passing == Passing::InOut {
                stored.push(quote!(#guest.__write_back(&#local);));
            }
        }
        if takes_result {
            passed.push(quote!(<#result as #root::ByValue>::load(#cursor.0)));
        }
        let dead = &options.dead;
        let start = options.frame.as_ref().map(|_| quote!(#guest.__start_frames();));
        let call = framed(options, &guest, &quote!(Self::__twin(#guest, #(#passed),*)));
        quote! {
            #[allow(unused_mut)]
            extern "C" fn __enter(#host: #private::HostRef<'_>, mut #words: #private::ListMut<'_, u64>) -> bool {
                #private::enter(#host, |#guest| {
                    let mut #cursor = #private::Words(&mut #words);
                    #(#guest.mark_dead(#guest.pointer_to(#dead), 1);)*
                    #start
                    #taken
                    let #answer = #call;
                    #(#stored)*
                    #cursor.put(#answer);
                })
            }
        }
    }

    /// Hands every argument of a made-up case to the author's function, to change.
    fn shaper(&self, path: &Path) -> TokenStream {
        let root = &self.root;
        let private = quote!(#root::__private);
        let [host, maker, case, words, cursor] =
            ["host", "maker", "case", "words", "cursor"].map(hidden);
        let taken = self.taking(&case, &cursor);
        let locals: Vec<_> = (0..self.parameters.len()).map(local).collect();
        let stored = self.parameters.iter().zip(&locals).map(|(parameter, local)| {
            if parameter.passing == Passing::Value {
                quote!(#cursor.put(#local);)
            } else {
                quote!(#cursor.take::<u64>(); #case.__write_back(&#local);)
            }
        });
        quote! {
            #[allow(unused_mut, unused_variables)]
            extern "C" fn __shape(
                #host: #private::HostRef<'_>,
                #maker: &mut #private::Maker,
                mut #words: #private::ListMut<'_, u64>,
            ) -> bool {
                #private::shape(#host, #maker, |#case| {
                    let mut #cursor = #private::Words(&mut #words);
                    #taken
                    #path(#case, #(&mut #locals),*);
                    let mut #cursor = #private::Words(&mut #words);
                    #(#stored)*
                })
            }
        }
    }

    /// Statements that make a local of each argument.
    fn taking(&self, guest: &Ident, cursor: &Ident) -> TokenStream {
        let root = &self.root;
        let take = |(index, Parameter { value, passing, .. }): (usize, &Parameter)| {
            let local = local(index);
            if *passing == Passing::Value {
                return quote!(let mut #local: #value = #cursor.take(););
            }
            quote! {
                let mut #local = <#value as #root::__private::Zeroable>::zeroed();
                #guest.__borrow(#cursor.take(), &mut #local);
            }
        };
        self.parameters.iter().enumerate().map(take).collect()
    }
}

impl Parameter {
    fn parse((index, input): (usize, &FnArg)) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "write `this` as an ordinary parameter"));
        };
        let name = match &*input.pat {
            // The generated code uses a parameter that the twin marks as unused.
            Pat::Ident(pattern) => match pattern.ident.to_string().strip_prefix('_') {
                Some(name) if name.starts_with(char::is_alphabetic) => hidden(&format!("{name}_")),
                _ => pattern.ident.clone(),
            },
            _ => format_ident!("argument{index}"),
        };
        let (value, passing) = match &*input.ty {
            Type::Reference(to) if to.mutability.is_some() => (&to.elem, Passing::InOut),
            Type::Reference(to) if is_named(&to.elem, "CStr") => (&to.elem, Passing::Text),
            Type::Reference(to) => (&to.elem, Passing::In),
            _ => (&input.ty, Passing::Value),
        };
        Ok(Self { name, written: (*input.ty).clone(), value: (**value).clone(), passing })
    }
}

fn local(index: usize) -> Ident {
    hidden(&format!("argument{index}"))
}

/// A variable that the author's names cannot clash with.
fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == name))
}

/// `uses` tells a global from a function by Rust's naming rule.
fn is_constant(path: &Path) -> bool {
    path.segments.last().is_some_and(|last| !last.ident.to_string().contains(char::is_lowercase))
}

fn documentation(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    lines.map(|line| line.trim().to_owned()).collect::<Vec<_>>().join("\n")
}
