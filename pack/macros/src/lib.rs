//! The attributes of `twinstep-hle`. Use them through that crate, which documents them.

mod function;
mod options;
mod structure;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

#[proc_macro_attribute]
pub fn hook(options: TokenStream, item: TokenStream) -> TokenStream {
    function::hook(&parse_macro_input!(options), &parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_attribute]
pub fn guest_fn(symbol: TokenStream, item: TokenStream) -> TokenStream {
    function::guest_fn(&parse_macro_input!(symbol), &parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_attribute]
pub fn guest_struct(options: TokenStream, item: TokenStream) -> TokenStream {
    structure::guest_struct(&parse_macro_input!(options), parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
