//! `#[guest_struct]`: a `repr(C)` struct with every gap spelled out, and its description.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Fields, ItemStruct, LitStr, Result};

use crate::options::StructOptions;

pub fn guest_struct(
    root: &TokenStream,
    options: &StructOptions,
    item: &ItemStruct,
) -> Result<TokenStream> {
    let mut item = item.clone();
    if !item.generics.params.is_empty() || matches!(item.fields, Fields::Unnamed(_)) {
        let rule = "a guest struct has named fields and no generic parameters";
        return Err(Error::new_spanned(&item.ident, rule));
    }
    let private = quote!(#root::__private);
    let ItemStruct { attrs, vis, ident, fields, .. } = &mut item;
    let gaps = format_ident!("__GAPS_OF_{}", ident);
    let (mut plan, mut members, mut described, mut shown) = (vec![], vec![], vec![], vec![]);
    for (index, field) in fields.iter_mut().enumerate() {
        let at = optional(take::<Expr>(&mut field.attrs, "at")?.as_ref());
        let renamed = take::<LitStr>(&mut field.attrs, "name")?;
        let (ty, member, gap) = (&field.ty, &field.ident, format_ident!("__gap{index}"));
        let spelled = member.as_ref().map(|name| name.unraw().to_string()).unwrap_or_default();
        let name = renamed.map_or(spelled.clone(), |name| name.value());
        plan.push(quote!((#at, ::core::mem::size_of::<#ty>(), ::core::mem::align_of::<#ty>())));
        members.push(quote!(#[doc(hidden)] #vis #gap: [u8; #gaps.0[#index]], #field));
        described.push(quote!(#private::Field {
            name: #private::Text::new(#name),
            offset: ::core::mem::offset_of!(#ident, #member) as u32,
            layout: <#ty as #root::Value>::LAYOUT,
        }));
        shown.push(quote!(.field(#spelled, &self.#member)));
    }
    let count = plan.len();
    let types = fields.iter().map(|field| &field.ty);
    let name = options.name.as_ref().map(LitStr::value).unwrap_or_default();
    let size = optional(options.size.as_ref());
    let align = options.align.as_ref().map_or(quote!(0), |align| quote!(#align));
    let whole = options.size.is_some();
    Ok(quote! {
        #[doc(hidden)]
        #[allow(non_upper_case_globals)]
        const #gaps: ([usize; #count], usize, usize) = #private::gaps([#(#plan),*], #size);

        #(#attrs)*
        #[derive(Clone, Copy)]
        #[repr(C)]
        #vis struct #ident {
            #(#members,)*
            #[doc(hidden)]
            #vis __tail: [u8; #gaps.1],
        }

        const _: () = {
            assert!(::core::mem::size_of::<#ident>() == #gaps.2);
            const fn is_value<T: #root::Value>() {}
            #(is_value::<#types>();)*
        };

        // SAFETY: every field is a `Value`, hence `Pod`, and the size above leaves no padding.
        unsafe impl #private::Zeroable for #ident {}
        // SAFETY: as for `Zeroable`.
        unsafe impl #private::Pod for #ident {}

        impl #root::Value for #ident {
            const LAYOUT: &'static #private::Layout = &#private::Layout {
                size: #gaps.2 as u32,
                shape: #private::Shape::Struct {
                    name: #private::Text::new(#name),
                    whole: #whole,
                    align: #align,
                    fields: #private::List::new(&[#(#described),*]),
                },
            };
        }

        impl #root::ByValue for #ident {
            const PASSED: &'static #private::Layout = <Self as #root::Value>::LAYOUT;

            #[inline]
            fn load(words: &[u64]) -> Self {
                #private::load_struct(words)
            }

            #[inline]
            fn store(self, words: &mut [u64]) {
                #private::store_struct(&self, words);
            }
        }

        impl ::core::default::Default for #ident {
            #[inline]
            fn default() -> Self {
                #private::Zeroable::zeroed()
            }
        }

        impl ::core::fmt::Debug for #ident {
            #[inline]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(::core::stringify!(#ident)) #(#shown)* .finish()
            }
        }
    })
}

/// Removes the attribute `#[key(..)]` and parses its argument.
fn take<T: syn::parse::Parse>(attrs: &mut Vec<Attribute>, key: &str) -> Result<Option<T>> {
    let found = attrs.iter().position(|attr| attr.path().is_ident(key));
    found.map(|index| attrs.remove(index).parse_args()).transpose()
}

fn optional(value: Option<&impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(::core::option::Option::None), |v| quote!(::core::option::Option::Some(#v)))
}
