//! Adding servers to any config and removing them again leaves every byte as it was.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::host::Launch;
use crate::host::hosts::dialects;
use crate::model::Server;
use crate::project::Scope;
use crate::sys::text::Encoding;

fn dialect(name: &str) -> Dialect {
    serde_json::from_value(json!(name)).unwrap()
}

fn json_dialects() -> Vec<Dialect> {
    dialects().filter(|dialect| dialect.syntax != Syntax::Toml).collect()
}

/// White space and comments, as might lie between any two tokens.
fn gap() -> impl Strategy<Value = String> {
    let pieces = ["", " ", "\n", "\n\t", "\n     ", " // a, \"b\" }  \n", "/* { , */", "\n\n"];
    prop::collection::vec(select(pieces.to_vec()), 0..3).prop_map(|pieces| pieces.concat())
}

/// The members between brackets, in any order, oddly spaced, with or without a trailing comma.
fn bracketed(brackets: [char; 2], members: Vec<String>) -> impl Strategy<Value = String> {
    let gaps = prop::collection::vec(gap(), 2 * members.len() + 1);
    (Just(members).prop_shuffle(), gaps, any::<bool>()).prop_map(move |(members, gaps, trails)| {
        let spaced = members
            .iter()
            .zip(gaps.chunks(2))
            .map(|(it, gaps)| format!("{}{it}{}", gaps[0], gaps[1]));
        let comma = if trails && !members.is_empty() { "," } else { "" };
        let (inside, last) = (Vec::from_iter(spaced).join(","), &gaps[gaps.len() - 1]);
        format!("{}{inside}{comma}{last}{}", brackets[0], brackets[1])
    })
}

fn some_of(members: &[&str]) -> impl Strategy<Value = Vec<String>> + use<> {
    let members = Vec::from_iter(members.iter().map(|member| member.to_string()));
    prop::sample::subsequence(members.clone(), 0..=members.len())
}

fn json_file(dialect: Dialect) -> impl Strategy<Value = String> {
    let servers = some_of(&[r#""mine": {"command": "x"}"#, r#""web":{ "url" : "https://h//x" }"#]);
    let servers = prop::option::of(servers.prop_flat_map(|members| bracketed(['{', '}'], members)));
    let inputs = prop::option::of(
        some_of(&[r#"{"id": "own"}"#]).prop_flat_map(|m| bracketed(['[', ']'], m)),
    );
    let others = some_of(&[r#""theme": "é""#, r#""list": [1, {}]"#]);
    let root = (servers, inputs, others).prop_flat_map(move |(servers, inputs, mut members)| {
        members.extend(servers.map(|servers| format!("\"{}\" : {servers}", dialect.key)));
        members.extend(inputs.map(|inputs| format!("\"inputs\":{inputs}")));
        bracketed(['{', '}'], members)
    });
    (gap(), prop::option::weighted(0.9, root), gap())
        .prop_map(|(a, root, b)| a + &root.unwrap_or_default() + &b)
}

fn toml_file() -> impl Strategy<Value = String> {
    let heads = ["model  =  'x' # mine\n", "# note\n\n", "  mcp_servers.dotted.command = 'x'\n"];
    let tables = [
        "\n\n[mcp_servers.mine]\n\tcommand='x'  # mine\n",
        "[ui]\nlist = [\n 1,\n]\n",
        "# end\n\n",
    ];
    (some_of(&heads), some_of(&tables), any::<bool>()).prop_map(|(heads, tables, is_open)| {
        let text = heads.concat() + &tables.concat();
        if is_open { text.trim_end().to_owned() } else { text }
    })
}

fn files() -> impl Strategy<Value = (Dialect, Text)> {
    let json = select(json_dialects()).prop_flat_map(|dialect| (Just(dialect), json_file(dialect)));
    let any_file = prop_oneof![8 => json, 2 => (Just(dialect("codex")), toml_file())];
    let encoding = select(vec![Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Le]);
    (any_file, select(vec!["\n", "\r\n"]), encoding).prop_map(|((dialect, text), end, encoding)| {
        (dialect, Text { content: text.replace('\n', end), encoding })
    })
}

fn entry(dialect: Dialect, definition: Value) -> Value {
    let server: Server = serde_json::from_value(definition).unwrap();
    dialect
        .entry(&"s".parse().unwrap(), &server, Launch::Dotenv(Scope::Project), Scope::Project)
        .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn adding_and_removing_servers_changes_no_byte((dialect, text) in files(), order in Just(["a", "b"]).prop_shuffle()) {
        let stdio = entry(dialect, json!({ "command": "npx", "args": ["a \"b\"\\"], "env": ["KEY"] }));
        let http = entry(dialect, json!({ "url": "https://h/", "headers": { "X-Key": "KEY" } }));
        let mut config = Config::parse(dialect, Some(text.clone()), Scaffold::default()).unwrap();
        for (name, entry) in [("a", &http), ("b", &http), ("a", &stdio)] {
            config.set(&[(name, Some(entry))].into()).unwrap();
        }
        prop_assert_eq!((config.get("a"), config.get("b")), (Some(&stdio), Some(&http)));
        let one_by_one = config.value.clone();
        for name in order {
            config.set(&[(name, None)].into()).unwrap();
        }
        prop_assert_eq!(&config.text, &text);

        // Edits made together do what edits made one by one do, and are undone as exactly.
        let [first, second] = order;
        config.set(&[("a", Some(&http)), ("b", Some(&http)), ("c", Some(&stdio))].into()).unwrap();
        config.set(&[("a", Some(&stdio)), ("c", None)].into()).unwrap();
        prop_assert_eq!(&config.value, &one_by_one);
        config.set(&[(first, None), ("d", Some(&http))].into()).unwrap();
        config.set(&[(second, None), ("d", None)].into()).unwrap();
        prop_assert_eq!(&config.text, &text);
    }
}

#[test]
fn a_file_made_for_entries_goes_with_the_last_of_them() {
    for dialect in dialects() {
        let mut config = Config::parse(dialect, None, Scaffold::default()).unwrap();
        let new = entry(dialect, json!({ "url": "https://h/", "headers": { "k": "K" } }));
        config.set(&[("a", Some(&new))].into()).unwrap();
        assert!(!config.is_too_loose() && config.to_bytes().unwrap().ends_with(b"\n"));
        config.set(&[("a", None)].into()).unwrap();
        assert_eq!(config.to_bytes(), None, "{dialect:?}");
    }
}

#[test]
fn entries_in_other_shapes_are_replaced_where_they_are() {
    let shapes = [
        (
            dialect("codex"),
            "[mcp_servers.a]\ncommand = 'x'\n[ui]\nk = 1\n[mcp_servers.a.env]\nK = 'v'\n",
        ),
        (dialect("codex"), "[mcp_servers]\na = { command = 'x' }\nb = { command = 'y' }\n"),
        (dialect("codex"), "mcp_servers = { a = { command = 'x' } }\n"),
        (dialect("opencode"), r#"{ "mcp": { "servers": { "a": { "type": "local" } } } }"#),
    ];
    for (dialect, text) in shapes {
        let mut config =
            Config::parse(dialect, Text::decode(text.as_bytes()).ok(), Scaffold::default())
                .unwrap();
        let new = entry(dialect, json!({ "command": "new" }));
        config.set(&[("a", Some(&new))].into()).unwrap();
        assert_eq!(config.get("a"), Some(&new));
        config.set(&[("a", None)].into()).unwrap();
        assert!(!config.text.content.contains("new"), "{text}");
    }
}
