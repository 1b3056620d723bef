//! Gives the main thread the 8 MB of stack that it has on Linux. Windows's linkers give 1 or 2 MB.

fn main() {
    const STACK_BYTES: u32 = 8 << 20;
    let target = ["OS", "ENV"].map(|part| std::env::var(format!("CARGO_CFG_TARGET_{part}")));
    match target.each_ref().map(|part| part.as_deref().unwrap_or_default()) {
        ["windows", "msvc"] => println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}"),
        ["windows", _] => println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}"),
        _ => {}
    }
    println!("cargo::rerun-if-changed=build.rs");
}
