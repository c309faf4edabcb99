//! The demo's repository and tickets: a tiny shop in shell, each function with a test.

use std::path::Path;

use color_eyre::Result;

use crate::{
    model::{Phase, Ticket},
    project::{Config, TicketFolder},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Plain,
    CrashesOnce,
    FailsItsCheck,
    Drifts,
}

pub struct Script {
    pub id: &'static str,
    title: &'static str,
    phase: Phase,
    depends: &'static [&'static str],
    pub part: Part,
    /// The function's body, a call of it, and what that must print.
    pub code: [&'static str; 3],
}

const fn script(
    id: &'static str,
    title: &'static str,
    phase: Phase,
    depends: &'static [&'static str],
    part: Part,
    code: [&'static str; 3],
) -> Script {
    Script { id, title, phase, depends, part, code }
}

#[rustfmt::skip]
pub const SCRIPTS: [Script; 12] = [
    script("price", "Look up prices", 1, &[], Part::Plain, ["case $1 in tea) echo 300;; *) echo 500;; esac", "tea", "300"]),
    script("money", "Format money", 1, &[], Part::CrashesOnce, ["printf '%d.%02d' $(($1 / 100)) $(($1 % 100))", "305", "3.05"]),
    script("stock", "Count the stock", 1, &[], Part::Plain, ["echo $((10 - $1))", "4", "6"]),
    script("cart", "Add up a cart", 1, &["price"], Part::Plain, ["echo $(($(price \"$1\") * $2))", "tea 2", "600"]),
    script("label", "Print shelf labels", 1, &["price", "money"], Part::Plain, ["echo \"$1 $(money \"$(price \"$1\")\")\"", "tea", "tea 3.00"]),
    script("tax", "Work out the tax", 2, &["cart"], Part::FailsItsCheck, ["echo $(($1 / 5))", "600", "120"]),
    script("coupon", "Take coupons", 2, &["cart"], Part::Drifts, ["echo $(($1 * 9 / 10))", "1000", "900"]),
    script("ship", "Charge for shipping", 2, &[], Part::Plain, ["echo $(($1 < 2000 ? 400 : 0))", "600", "400"]),
    script("total", "Total an order", 2, &["tax", "coupon", "ship"], Part::Plain, ["echo $(($(coupon \"$1\") + $(tax \"$1\") + $(ship \"$1\")))", "1000", "1500"]),
    script("bill", "Write the bill", 3, &["total", "money"], Part::Plain, ["echo \"Due $(money \"$(total \"$1\")\")\"", "1000", "Due 15.00"]),
    script("refund", "Refund an order", 3, &["total"], Part::Plain, ["echo $(($(total \"$1\") - $(ship \"$1\")))", "1000", "1100"]),
    script("mail", "Mail the bill", 3, &["bill"], Part::Plain, ["echo \"To $1: $(bill \"$2\")\"", "you 1000", "To you: Due 15.00"]),
];

const CHECK: &str = r#"for file in src/*.sh; do . "./$file"; done
expect() {
    if [ "$2" = "$3" ]; then echo "ok    $1"; else echo "FAIL  $1: got '$2', expected '$3'"; exit 1; fi
}
for file in tests/*.sh; do . "./$file"; done
"#;

pub fn write(repo: &Path, exe: &Path) -> Result<()> {
    std::fs::write(repo.join("check.sh"), CHECK)?;
    let command = toml_edit::Array::from_iter([&*exe.to_string_lossy(), "demo-agent"]);
    let config = format!(
        "name = \"shop\"\nverify = \"sh check.sh\"\nagent = \"scripted\"\nmax_agents = 4\n\n[agents.scripted]\ncommand = {command}\nprompt_args = [\"{{prompt_file}}\"]\ninteractive = true\n"
    );
    crate::system::files::write_whole(&Config::path(repo), config.as_bytes(), false)?;
    let folder = TicketFolder::new(repo);
    for Script { id, title, phase, depends, code: [_, call, expected], .. } in &SCRIPTS {
        folder.write(&Ticket {
            title: (*title).into(),
            phase: *phase,
            depends: depends.iter().map(|id| id.parse()).collect::<Result<_, _>>()?,
            owns: vec![format!("src/{id}.sh"), format!("tests/{id}.sh")],
            ..Ticket::new(
                id.parse()?,
                format!("Write the shell function `{id}`, with a test. `{id} {call}` prints `{expected}`."),
            )
        })?;
    }
    Ok(())
}
