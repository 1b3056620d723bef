//! The attributes of `twinstep-pack`. Use them through that crate, which documents them.
//!
//! Their code has to name a crate that the author depends on, so each comes twice: for
//! `twinstep_pack`, and for `twinstep_hle`, which exports the same names.

mod function;
mod options;
mod structure;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, parse_macro_input};

macro_rules! attributes {
    ($($name:ident = $expand:path, $root:ident;)*) => {$(
        #[proc_macro_attribute]
        pub fn $name(options: TokenStream, item: TokenStream) -> TokenStream {
            $expand(&quote!(::$root), &parse_macro_input!(options), &parse_macro_input!(item))
                .unwrap_or_else(Error::into_compile_error)
                .into()
        }
    )*};
}

attributes! {
    hook = function::hook, twinstep_pack;
    guest_fn = function::guest_fn, twinstep_pack;
    guest_struct = structure::guest_struct, twinstep_pack;
    hle_hook = function::hook, twinstep_hle;
    hle_guest_fn = function::guest_fn, twinstep_hle;
    hle_guest_struct = structure::guest_struct, twinstep_hle;
}
