//! On Linux the program is linked at a fixed address. Otherwise each pane's host would hold its own relocated copy of
//! 600 KiB of tables, and each command would spend a millisecond on making it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value| std::env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
