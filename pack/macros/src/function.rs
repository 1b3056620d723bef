//! `#[hook]` and `#[guest_fn]`.
//!
//! Each gives a Rust function and, in the type namespace, an empty struct of the same name that
//! carries the declaration. One `use` brings both.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Error, Expr, FnArg, ForeignItemFn, Ident, ItemFn, Lit, LitStr, Meta, Pat, Path,
    Result, ReturnType, Signature, Type, Visibility,
};

use crate::options::HookOptions;

const MOST_PARAMETERS: usize = 8;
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
    name: Ident,
    guest: Ident,
    guest_type: Type,
    /// The guest is `_`, so the body cannot reach it.
    ignores_guest: bool,
    parameters: Vec<Parameter>,
    result: TokenStream,
}

pub fn guest_fn(symbol: &LitStr, item: &ForeignItemFn) -> Result<TokenStream> {
    let function = Function::parse(&item.sig)?;
    let ForeignItemFn { attrs, vis, .. } = item;
    let (name, head, call) = (&function.name, function.head(), function.guest_call());
    let marker = function.marker(vis, symbol, &quote!(::core::option::Option::None));
    Ok(quote! {
        #(#attrs)* #vis fn #name #head { #call }
        #marker
    })
}

pub fn hook(options: &HookOptions, item: &ItemFn) -> Result<TokenStream> {
    let function = Function::parse(&item.sig)?;
    if let Some(text) = function.parameters.iter().find(|p| p.passing == Passing::Text) {
        let advice = "a hook takes a string as `Ptr<u8>`; `Guest::string` reads it";
        return Err(Error::new_spanned(&text.written, advice));
    }
    let hle = quote!(::twinstep_hle::__private);
    let ItemFn { attrs, vis, sig, block } = item;
    let Function { name, guest, .. } = &function;
    let (head, call, enter) = (function.head(), function.guest_call(), function.enter());
    let names: Vec<_> = function.parameters.iter().map(|p| &p.name).collect();
    let mut body = Signature { ident: format_ident!("__twin"), ..sig.clone() };
    let (leaf, leaf_entry, inline) = if function.is_leaf() {
        body.inputs = body.inputs.into_iter().skip(1).collect();
        let leaf = quote!(::core::option::Option::Some(#hle::Entries::of::<#name>()));
        (leaf, function.leaf(), quote!(#[allow(clippy::inline_always)] #[inline(always)]))
    } else {
        (quote!(::core::option::Option::None), quote!(), quote!())
    };
    let lent = function.lent(&quote!(#guest));
    let lints = attrs.iter().filter(|attr| attr.path().is_ident("allow"));
    let HookOptions { calls, vu0, aliasing, .. } = options;
    let cycles = options.cycles.as_ref().map_or(quote!(#DEFAULT_CYCLES), |cycles| quote!(#cycles));
    let (globals, functions): (Vec<_>, Vec<_>) = options.uses.iter().partition(|p| is_constant(p));
    let (shape, shaper) = match &options.cases {
        Some(path) => (quote!(::core::option::Option::Some(#name::__shape)), function.shaper(path)),
        None => (quote!(::core::option::Option::None), quote!()),
    };
    let notes = documentation(attrs);
    let twin = quote!(::core::option::Option::Some(#hle::Twin {
        enter: #name::__enter,
        leaf: #leaf,
        shape: #shape,
        cycles: #cycles,
        globals: &[#(#globals.__declaration()),*],
        functions: &[#(#hle::declaration::<#functions>),*],
        calls: &[#(#hle::declaration::<#calls>),*],
        vu0: &[#(#vu0),*],
        aliasing: #aliasing,
        notes: #notes,
    }));
    let marker = function.marker(vis, &options.symbol, &twin);
    Ok(quote! {
        #(#attrs)*
        #[allow(dead_code)]
        #[inline]
        #vis fn #name #head {
            if #guest.__enters_twin(#hle::declaration::<#name>()) {
                #name::__twin(#lent #(#names),*)
            } else {
                #name::original(#guest, #(#names),*)
            }
        }

        #marker

        #leaf_entry

        impl #name {
            #(#lints)* #inline #body #block
            /// Runs the guest's own code for this function.
            #vis fn original #head { #call }
            #enter
            #shaper
        }
    })
}

impl Function {
    fn parse(signature: &Signature) -> Result<Self> {
        let mut inputs = signature.inputs.iter().enumerate().map(Parameter::parse);
        let first = inputs.next().transpose()?.filter(|first| first.passing == Passing::InOut);
        let Some(first) = first else {
            return Err(Error::new_spanned(signature, "the first parameter must be `&mut Guest`"));
        };
        let parameters = inputs.collect::<Result<Vec<_>>>()?;
        if parameters.len() > MOST_PARAMETERS || !signature.generics.params.is_empty() {
            let rule = "a guest function has at most 8 parameters, and is not generic";
            return Err(Error::new_spanned(signature, rule));
        }
        let result = match &signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, result) => quote!(#result),
        };
        let name = signature.ident.clone();
        let ignores_guest = matches!(
            signature.inputs.first(),
            Some(FnArg::Typed(input)) if matches!(*input.pat, Pat::Wild(_))
        );
        let (guest, guest_type) = (first.name, first.written);
        Ok(Self { name, guest, guest_type, ignores_guest, parameters, result })
    }

    /// The signature after the name.
    fn head(&self) -> TokenStream {
        let Self { guest, guest_type, result, .. } = self;
        let inputs =
            self.parameters.iter().map(|Parameter { name, written, .. }| quote!(#name: #written));
        quote!((#guest: #guest_type, #(#inputs),*) -> #result)
    }

    fn guest_call(&self) -> TokenStream {
        let hle = quote!(::twinstep_hle::__private);
        let Self { name, guest, .. } = self;
        let arguments =
            self.parameters.iter().map(|Parameter { name, passing, .. }| match passing {
                Passing::Value => {
                    quote!(#hle::Argument::Value(::twinstep_hle::Scalar::to_register(#name)))
                }
                Passing::In => quote!(#hle::Argument::In(#hle::bytes_of(#name))),
                Passing::InOut => quote!(#hle::Argument::InOut(#hle::bytes_of_mut(#name))),
                Passing::Text => quote!(#hle::Argument::In(#name.to_bytes_with_nul())),
            });
        quote!(::twinstep_hle::Scalar::from_register(
            #guest.__call(#hle::declaration::<#name>(), &mut [#(#arguments),*])
        ))
    }

    fn marker(&self, vis: &Visibility, symbol: &LitStr, twin: &TokenStream) -> TokenStream {
        let hle = quote!(::twinstep_hle::__private);
        let Self { name, result, .. } = self;
        let parameters = self.parameters.iter().map(|Parameter { name, value, passing, .. }| {
            let name = name.unraw().to_string().trim_end_matches('_').to_owned();
            let (passing, layout) = match passing {
                Passing::Value => (quote!(Value), quote!(<#value as ::twinstep_hle::Scalar>::KIND)),
                Passing::In => (quote!(In), quote!(<#value as ::twinstep_hle::Value>::LAYOUT)),
                Passing::InOut => (quote!(InOut), quote!(<#value as ::twinstep_hle::Value>::LAYOUT)),
                Passing::Text => (quote!(Text), quote!(<u8 as ::twinstep_hle::Value>::LAYOUT)),
            };
            quote!(#hle::Parameter { name: #name, passing: #hle::Passing::#passing, layout: #layout })
        });
        quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types)]
            #vis struct #name {}

            impl ::twinstep_hle::Function for #name {
                type Result = #result;
                const DECLARATION: &'static #hle::Declaration = &#hle::Declaration {
                    symbol: #hle::Name::new(#symbol),
                    parameters: &[#(#parameters),*],
                    result: <#result as ::twinstep_hle::Scalar>::KIND,
                    twin: #twin,
                };
            }
        }
    }

    /// Two `&mut` arguments may overlap, and then only the words that changed may be stored.
    fn is_leaf(&self) -> bool {
        self.ignores_guest
            && self.parameters.iter().filter(|p| p.passing == Passing::InOut).count() <= 1
    }

    /// The body's first argument, which a leaf's lacks.
    fn lent(&self, guest: &TokenStream) -> TokenStream {
        if self.is_leaf() { quote!() } else { quote!(#guest,) }
    }

    /// The body's other arguments, from their locals.
    fn passed(&self) -> Vec<TokenStream> {
        let pass = |(index, parameter): (usize, &Parameter)| {
            let local = local(index);
            match parameter.passing {
                Passing::Value => quote!(#local),
                Passing::InOut => quote!(&mut #local),
                Passing::In | Passing::Text => quote!(&#local),
            }
        };
        self.parameters.iter().enumerate().map(pass).collect()
    }

    /// As [`Self::enter`], with nothing but memory.
    fn leaf(&self) -> TokenStream {
        let hle = quote!(::twinstep_hle::__private);
        let (name, passed) = (&self.name, self.passed());
        let (mut reads, mut open, mut store) = (Vec::new(), quote!(), quote!());
        for (index, Parameter { value, passing, .. }) in self.parameters.iter().enumerate() {
            let local = local(index);
            match passing {
                Passing::Value => reads.push(
                    quote!(let #local: #value = ::twinstep_hle::Scalar::from_register(raw[#index]);),
                ),
                Passing::InOut => {
                    open = quote! {
                        let place = memory.open::<#value>(raw[#index])?;
                        let mut #local = *place;
                    };
                    store = quote!(*place = #local;);
                }
                _ => reads.push(quote!(let #local: #value = memory.read(raw[#index])?;)),
            }
        }
        quote! {
            impl #hle::Leaf for #name {
                #[allow(unused_mut, unused_variables, clippy::inline_always)]
                #[inline(always)]
                fn run(mut memory: #hle::LeafMemory<'_>, raw: &[u64; 8]) -> ::core::option::Option<u64> {
                    #(#reads)*
                    #open
                    let result = Self::__twin(#(#passed),*);
                    #store
                    ::core::option::Option::Some(::twinstep_hle::Scalar::to_register(result))
                }
            }
        }
    }

    /// From registers to the twin's typed arguments, and back.
    fn enter(&self) -> TokenStream {
        let (before, after) = self.borrowing(&quote!(guest));
        let (lent, passed) = (self.lent(&quote!(guest)), self.passed());
        quote! {
            #[allow(unused_mut, unused_variables)]
            fn __enter(guest: &mut ::twinstep_hle::Guest<'_>, raw: &[u64; 8]) -> u64 {
                #(#before)*
                let result = Self::__twin(#lent #(#passed),*);
                #(#after)*
                ::twinstep_hle::Scalar::to_register(result)
            }
        }
    }

    /// Hands every argument of a generated case to the author's function, to change.
    fn shaper(&self, path: &Path) -> TokenStream {
        let (before, _) = self.borrowing(&quote!(case));
        let locals: Vec<_> = (0..self.parameters.len()).map(local).collect();
        let after = self.parameters.iter().zip(&locals).enumerate().map(|(index, (p, local))| {
            if p.passing == Passing::Value {
                quote!(raw[#index] = ::twinstep_hle::Scalar::to_register(#local);)
            } else {
                quote!(case.__write_back(&#local);)
            }
        });
        quote! {
            #[allow(unused_variables)]
            fn __shape(case: &mut ::twinstep_hle::Case<'_>, raw: &mut [u64; 8]) {
                #(#before)*
                #path(case, #(&mut #locals),*);
                #(#after)*
            }
        }
    }

    /// Statements that make a local of each argument, and those that store the `&mut` ones.
    fn borrowing(&self, guest: &TokenStream) -> (Vec<TokenStream>, Vec<TokenStream>) {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (index, Parameter { value, passing, .. }) in self.parameters.iter().enumerate() {
            let local = local(index);
            let taken = quote!(::twinstep_hle::Scalar::from_register(raw[#index]));
            before.push(if *passing == Passing::Value {
                quote!(let mut #local: #value = #taken;)
            } else {
                quote! {
                    let mut #local = <#value as ::twinstep_hle::__private::Zeroable>::zeroed();
                    #guest.__borrow(#taken, &mut #local);
                }
            });
            if *passing == Passing::InOut {
                after.push(quote!(#guest.__write_back(&#local);));
            }
        }
        (before, after)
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
                Some(name) if name.starts_with(char::is_alphabetic) => format_ident!("{name}_"),
                _ => pattern.ident.clone(),
            },
            _ => format_ident!("argument{index}"),
        };
        let (value, passing) = match &*input.ty {
            Type::Reference(to) if to.mutability.is_some() => (&to.elem, Passing::InOut),
            Type::Reference(to) if is_c_string(&to.elem) => (&to.elem, Passing::Text),
            Type::Reference(to) => (&to.elem, Passing::In),
            _ => (&input.ty, Passing::Value),
        };
        Ok(Self { name, written: (*input.ty).clone(), value: (**value).clone(), passing })
    }
}

fn local(index: usize) -> Ident {
    Ident::new(&format!("argument{index}"), Span::mixed_site())
}

fn is_c_string(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "CStr"))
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
