//! Holds the manual to the code. With `UPDATE_MANUAL=1`, these tests write its references.

use std::{path::Path, time::Duration};

use serde_json::{Map, Value};
use swarmdeck::{
    model::MachineSettings,
    project::{Config, ticket_file::FrontMatter},
};

#[track_caller]
fn assert_page_holds(page: &str, part: &str, reference: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let (text, opens) = (std::fs::read_to_string(&path).unwrap(), format!("<!-- generated: {part} -->\n"));
    let (before, rest) = text.split_once(&opens).unwrap();
    let (written, after) = rest.split_at(rest.find("\n<!-- end -->").unwrap());
    match std::env::var_os("UPDATE_MANUAL") {
        Some(_) => std::fs::write(&path, [before, &opens, reference, after].concat()).unwrap(),
        None => assert_eq!(written, reference, "{page} is out of date. Run this with UPDATE_MANUAL=1"),
    }
}

/// The keys of a table, and then each table within it. `defaults` has those that the schema does not know.
fn keys(schema: &Value, path: &str, defaults: &Map<String, Value>) -> String {
    let (mut rows, mut tables) = (Vec::new(), String::new());
    for (key, schema) in schema["properties"].as_object().unwrap() {
        let about = schema["description"].as_str().unwrap_or_else(|| panic!("{path}{key} has no comment"));
        let about = about.replace('\n', " ");
        let forms = [
            (schema, format!("[{path}{key}]")),
            (&schema["items"], format!("[[{path}{key}]]")),
            (&schema["additionalProperties"], format!("[{path}{key}.NAME]")),
        ];
        if let Some((table, name)) = forms.iter().find(|(table, _)| table["properties"].is_object()) {
            let within = keys(table, &format!("{}.", name.trim_matches(['[', ']'])), &Map::new());
            tables += &format!("\n### `{name}`\n\n{about}\n\n{within}");
            continue;
        }
        let unset = if schema["type"] == "array" { &Value::Array(Vec::new()) } else { &schema["default"] };
        let default = defaults.get(key).unwrap_or(unset).clone();
        let default = match serde_json::from_value::<Duration>(default.clone()) {
            Ok(span) => format!("\"{}\"", humantime::format_duration(span)),
            Err(_) => default.to_string(),
        };
        let is_nothing = ["null", "{}", "\"\""].contains(&&*default);
        rows.push(format!(
            "| `{key}{}` | {about} |\n",
            if is_nothing { String::new() } else { format!(" = {default}") }
        ));
    }
    format!("| Key | Is |\n|---|---|\n{}{tables}", rows.concat())
}

fn keys_of<T: schemars::JsonSchema>(defaults: &Map<String, Value>) -> String {
    let settings = schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    keys(settings.into_generator().into_root_schema_for::<T>().as_value(), "", defaults)
}

#[test]
fn the_manuals_settings_are_those_that_are_read() {
    let usual = serde_json::to_value(Config::default().settings(String::new)).unwrap();
    let parts = [&usual["commands"], &usual["commands"]["github"], &usual["limits"]];
    let mut defaults: Map<_, _> = parts.iter().flat_map(|part| part.as_object().unwrap().clone()).collect();
    defaults["github"] = defaults["remote"].is_string().into();
    assert_page_holds("configuration.md", "project", &keys_of::<Config>(&defaults));
    assert_page_holds("configuration.md", "machine", &keys_of::<MachineSettings>(&Map::new()));
    assert_page_holds("projects.md", "ticket", &keys_of::<FrontMatter>(&Map::new()));
}

#[test]
fn the_manuals_keys_are_the_table_of_actions() {
    assert_page_holds("control-room.md", "keys", &swarmdeck::tui::key_reference());
}

#[test]
fn the_manuals_commands_are_the_command_lines() {
    fn rows(command: &clap::Command, before: &str) -> String {
        let row = |command: &clap::Command| {
            let name = format!("{before}{}", command.get_name());
            if command.has_subcommands() {
                return rows(command, &format!("{name} "));
            }
            let shown =
                command.get_arguments().filter(|it| !it.is_global_set() && !it.is_hide_set() && it.get_id() != "help");
            let words: String =
                shown.map(|it| if it.is_positional() { format!(" {it}") } else { format!(" [{it}]") }).collect();
            format!("| `{name}{words}` | {} |\n", command.get_about().unwrap())
        };
        command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help").map(row).collect()
    }
    let mut command = <swarmdeck::cli::Arguments as clap::CommandFactory>::command();
    command.build();
    assert_page_holds("commands.md", "commands", &format!("| Command | Does |\n|---|---|\n{}", rows(&command, "")));
}

#[test]
fn every_config_in_the_manual_loads() {
    let world = crate::support::World::new("");
    world.sh("mkdir $HOME/vault; touch MEMORY.md");
    let pages = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap().flatten();
    let text: String = pages.filter_map(|page| std::fs::read_to_string(page.path()).ok()).collect();
    let examples: Vec<_> = text.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() > 10);
    for example in examples {
        let example = example.replace('…', "123:abc");
        let is_machines = ["[alerts]", "[keys]", "[github.", "[prices."].iter().any(|table| example.starts_with(table));
        world.machine(if is_machines { &example } else { "" });
        world.write(".swarm/config.toml", if is_machines { "" } else { &example });
        swarmdeck::project::machine_settings(&world.home).unwrap();
        assert_eq!(world.status().problems, [""; 0], "{example}");
        world.machine("");
        world.ok("daemon stop");
    }
}
