//! What a program's debug information says about its types, put to use.

pub mod contradiction;
pub mod member;
pub mod path;
pub mod prototype;
pub mod scalar;
pub mod show;
pub mod views;
