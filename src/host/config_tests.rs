//! Edits to any config do what they say, and leave every other byte as it was.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::host::hosts::dialects;
use crate::host::json::member_name;
use crate::host::{Launch, hook_owner};
use crate::model::{Server, shell_word};
use crate::project::Scope;
use crate::sys::text::Encoding;

fn dialect(name: &str) -> Dialect {
    serde_json::from_value(json!(name)).unwrap()
}

fn read(dialect_name: &str, text: &str) -> Result<Config> {
    let text = Text::decode(text.as_bytes()).ok();
    Config::parse("f", dialect(dialect_name), text, Scaffold::default())
}

fn content(config: &Config) -> &str {
    &config.document.text.content
}

fn value(config: &Config) -> Value {
    json_scan::value(config.document.json())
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

fn hook(plugin: &str, word: &str) -> Value {
    json!({ "type": "command", "command": format!("skillpm hook call codex {plugin} {word}") })
}

/// What a plugin may want for an event.
fn groups(plugin: &'static str) -> impl Strategy<Value = Option<Value>> {
    let words = prop::collection::vec(select(vec!["a", "b", "c"]), 1..4);
    let group = (any::<bool>(), words).prop_map(move |(has_matcher, words)| {
        let hooks = Vec::from_iter(words.iter().map(|word| hook(plugin, word)));
        if has_matcher {
            json!({ "matcher": "Bash", "hooks": hooks })
        } else {
            json!({ "hooks": hooks })
        }
    });
    prop::option::of(prop::collection::vec(group, 1..4).prop_map(Value::from))
}

const OWN_HOOK: &str = r#"{ "command" :"mine" /* my own */}"#;

/// A file whose groups for `Stop` hold any mix of the user's hooks and those of `plugins`.
fn hooks_file(plugins: &[&str]) -> impl Strategy<Value = String> + use<> {
    let mut hooks = vec![OWN_HOOK.to_owned()];
    hooks.extend(
        plugins.iter().flat_map(|plugin| ["a", "b"].map(|word| hook(plugin, word).to_string())),
    );
    let list = prop::collection::vec(select(hooks), 0..4)
        .prop_flat_map(|hooks| bracketed(['[', ']'], hooks));
    let group = (list, some_of(&[r#""matcher": "Bash""#])).prop_flat_map(|(list, mut fields)| {
        fields.push(format!("\"hooks\": {list}"));
        bracketed(['{', '}'], fields)
    });
    let groups =
        prop::collection::vec(group, 0..5).prop_flat_map(|groups| bracketed(['[', ']'], groups));
    (groups, select(vec!["\n", "\r\n"])).prop_map(|(groups, end)| {
        format!("{{\"hooks\": {{\"Stop\": {groups}}}}}\n").replace('\n', end)
    })
}

/// The groups for `Stop` with only the hooks of a plugin, or with `None` of the user.
fn projection(config: &Config, owner: Option<&str>) -> Option<Value> {
    let mut groups = value(config)["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
    groups.retain_mut(|group| {
        let hooks = group["hooks"].as_array_mut().unwrap();
        hooks.retain(|hook| hook_owner(hook["command"].as_str().unwrap()) == owner);
        !hooks.is_empty()
    });
    (!groups.is_empty()).then(|| groups.into())
}

/// The two texts as git leaves them when they conflict, with their common lines outside the markers.
fn conflicted(ours: &str, base: Option<&str>, theirs: &str) -> String {
    let end = text::line_end(ours);
    let [ours, theirs] = [ours, theirs].map(|side| Vec::from_iter(side.split_inclusive('\n')));
    let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let base = base.map(|base| format!("||||||| base{end}{base}{end}")).unwrap_or_default();
    let [both, ours, theirs] =
        [&ours[..same], &ours[same..], &theirs[same..]].map(|lines| lines.concat());
    format!("{both}<<<<<<< HEAD{end}{ours}{base}======={end}{theirs}>>>>>>> other{end}")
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
        let mut config = Config::parse("f", dialect, Some(text.clone()), Scaffold::default()).unwrap();
        for (name, entry) in [("a", &http), ("b", &http), ("a", &stdio)] {
            config.set(&[(name, Some(entry))].into()).unwrap();
        }
        prop_assert_eq!((config.get("a"), config.get("b")), (Some(stdio.clone()), Some(http.clone())));
        let one_by_one = value(&config);
        for name in order {
            config.set(&[(name, None)].into()).unwrap();
        }
        prop_assert_eq!(&config.document.text, &text);

        // Edits made together do what edits made one by one do, and are undone as exactly.
        let [first, second] = order;
        config.set(&[("a", Some(&http)), ("b", Some(&http)), ("c", Some(&stdio))].into()).unwrap();
        config.set(&[("a", Some(&stdio)), ("c", None)].into()).unwrap();
        prop_assert_eq!(value(&config), one_by_one);
        config.set(&[(first, None), ("d", Some(&http))].into()).unwrap();
        config.set(&[(second, None), ("d", None)].into()).unwrap();
        prop_assert_eq!(&config.document.text, &text);
    }

    #[test]
    fn a_plugins_hooks_become_what_is_wanted_and_no_other_hook_changes(
        text in hooks_file(&["kit", "box", "other"]), kit in groups("kit"), tools in groups("box"),
    ) {
        let mut config = read("settings", &text).unwrap();
        prop_assert_eq!(config.get("/hooks/Stop/@kit"), projection(&config, Some("kit")));
        let others = |config: &Config| [None, Some("other")].map(|owner| projection(config, owner));
        let before = others(&config);
        let edits = [("/hooks/Stop/@kit", kit.as_ref()), ("/hooks/Stop/@box", tools.as_ref())].into();
        config.set(&edits).unwrap();
        prop_assert_eq!(&projection(&config, Some("kit")), &kit);
        prop_assert_eq!(&projection(&config, Some("box")), &tools);
        prop_assert_eq!(others(&config), before);
        prop_assert_eq!(content(&config).matches(OWN_HOOK).count(), text.matches(OWN_HOOK).count());

        let once = content(&config).to_owned();
        config.set(&edits).unwrap();
        prop_assert_eq!(content(&config), once);
    }

    #[test]
    fn adding_and_removing_hooks_changes_no_byte(
        text in prop_oneof![hooks_file(&["other"]), json_file(dialect("settings"))],
        first in groups("kit"), second in groups("kit"), tools in groups("box"),
    ) {
        let mut config = read("settings", &text).unwrap();
        config.set(&[("/hooks/Stop/@kit", first.as_ref()), ("/hooks/Stop/@box", tools.as_ref())].into()).unwrap();
        config.set(&[("/hooks/Stop/@kit", second.as_ref()), ("/hooks/Start/@kit", first.as_ref())].into()).unwrap();
        config.set(&[("/hooks/Stop/@box", None)].into()).unwrap();
        config.set(&[("/hooks/Stop/@kit", None), ("/hooks/Start/@kit", None)].into()).unwrap();
        prop_assert_eq!(content(&config), text);
    }

    #[test]
    fn a_conflict_between_two_new_servers_reads_as_our_side(
        (dialect, mut text) in files(), base in prop::option::of(Just("anything")),
    ) {
        text.content += text::line_end(&text.content);
        let [ours, theirs] = [("a", "KEY"), ("b", "TOKEN")].map(|(name, secret)| {
            let http = entry(dialect, json!({ "url": "https://h/", "headers": { "X-Key": secret } }));
            let mut side = Config::parse("f", dialect, Some(text.clone()), Scaffold::default()).unwrap();
            side.set(&[(name, Some(&http))].into()).unwrap();
            side
        });
        let merged = Text { content: conflicted(content(&ours), base, content(&theirs)), ..text };
        let mut merged = Config::parse("f", dialect, Some(merged), ours.scaffold.clone()).unwrap();
        prop_assert!(merged.is_merging() && !ours.is_merging());
        prop_assert_eq!(merged.to_bytes(), ours.to_bytes());
        merged.check_sides(&["a", "b"]).unwrap();
        let refusal = merged.check_sides(&["a"]).unwrap_err().to_string();
        prop_assert!(refusal.contains(&format!("differ in `{}.b`", dialect.key)), "{}", refusal);
        merged.set(&[("a", None)].into()).unwrap();
        prop_assert_eq!(content(&merged), text.content);
    }
}

#[test]
fn a_file_made_for_entries_goes_with_the_last_of_them() {
    for dialect in dialects() {
        let mut config = Config::parse("f", dialect, None, Scaffold::default()).unwrap();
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
            Config::parse("f", dialect, Text::decode(text.as_bytes()).ok(), Scaffold::default())
                .unwrap();
        let new = entry(dialect, json!({ "command": "new" }));
        config.set(&[("a", Some(&new))].into()).unwrap();
        assert_eq!(config.get("a"), Some(new));
        config.set(&[("a", None)].into()).unwrap();
        assert!(!content(&config).contains("new"), "{text}");
    }
}

#[test]
fn a_hook_belongs_to_the_plugin_that_its_command_names() {
    let mut starts = vec![
        "skillpm exec --set 'CLAUDE_PLUGIN_ROOT={PROJECT_DIR}/.agents/plugins/kit' --".to_owned(),
    ];
    for home in [
        "/home/me/.agents/plugins/kit",
        "/o'b \"c\"/.agents/plugins/kit",
        r"C:\A B\.agents/plugins\kit",
    ] {
        starts.push(format!("CLAUDE_PLUGIN_ROOT={}", shell_word(home)));
    }
    starts.push(r"CLAUDE_PLUGIN_ROOT=C:\me\.agents\plugins\kit".to_owned());
    for start in starts {
        for before in ["", "timeout 5 env A='b c' "] {
            let command = format!("{before}{start} sh -c 'echo .agents/plugins/box'");
            assert_eq!(hook_owner(&command), Some("kit"), "{command}");
        }
    }
    for command in [
        "sh .agents/plugins/kit/guard.sh",
        "CLAUDE_PLUGIN_ROOT=/mine ls ./.agents/plugins/kit",
        "CLAUDE_PLUGIN_ROOT=/my.agents/plugins/kit true",
        "MY_CLAUDE_PLUGIN_ROOT=.agents/plugins/kit true",
    ] {
        assert_eq!(hook_owner(command), None, "{command}");
    }
}

#[test]
fn new_groups_take_the_places_of_old_ones() {
    let group = |plugin, word| json!({ "hooks": [hook(plugin, word)] });
    let mine = json!({ "hooks": [{ "command": "mine" }] });
    let file = json!({ "hooks": { "Stop": [group("kit", "a"), group("old", "a"), mine] } });
    let mut config = read("settings", &file.to_string()).unwrap();
    let kit = json!([group("kit", "b"), group("kit", "c"), group("kit", "d")]);
    config.set(&[("/hooks/Stop/@kit", Some(&kit)), ("/hooks/Stop/@old", None)].into()).unwrap();
    assert_eq!(value(&config)["hooks"]["Stop"], json!([kit[0], kit[1], mine, kit[2]]));
}

#[test]
fn a_member_of_a_list_that_is_there_twice_is_removed() {
    let name = format!("/plugins/{}", member_name(&json!({ "name": "kit" })));
    let text = r#"{"plugins": [{"name": "kit"}, {"name": "mine"}, {"name": "kit"}]}"#;
    let mut config = read("settings", text).unwrap();
    config.set(&[(name.as_str(), None)].into()).unwrap();
    assert_eq!(value(&config), json!({ "plugins": [{ "name": "mine" }] }));
}

#[test]
fn a_comment_above_the_last_entry_outlives_it() {
    let mut config = read("claude", r#"{"mcpServers": {}}"#).unwrap();
    config.set(&[("a", Some(&json!(1)))].into()).unwrap();
    let mut commented = read("claude", &content(&config).replace("{\n", "{ // mine\n")).unwrap();
    commented.scaffold = config.scaffold;
    commented.set(&[("a", None)].into()).unwrap();
    assert_eq!(content(&commented), "{\"mcpServers\": { // mine\n}}");
}

#[test]
fn an_adopted_file_goes_with_its_last_entry() {
    for dialect in dialects() {
        let mut made = Config::parse("f", dialect, None, Scaffold::default()).unwrap();
        let new = entry(dialect, json!({ "url": "https://h/", "headers": { "k": "K" } }));
        made.set(&[("a", Some(&new)), ("b", Some(&new))].into()).unwrap();
        let mut cloned = read(dialect.name, content(&made)).unwrap();
        cloned.adopt(&["a", "b"]);
        cloned.set(&[("a", None)].into()).unwrap();
        assert_eq!(cloned.server_names(), ["b"]);
        cloned.set(&[("b", None)].into()).unwrap();
        assert_eq!(cloned.to_bytes(), None, "{dialect:?}");
    }
}

#[test]
fn adopting_leaves_what_the_user_wrote() {
    let stop = format!(r#""Stop": [{}]"#, json!({ "hooks": [hook("kit", "a")] }));
    for (text, left) in [
        (r#"{"hooks": {STOP}}"#, None),
        (r#"{"theme": 1, "hooks": {STOP}}"#, Some(r#"{"theme": 1}"#)),
        (r#"{"hooks": {"Start": [], STOP}}"#, Some(r#"{"hooks": {"Start": []}}"#)),
        (r#"{"mcpServers": {}, "hooks": {STOP}}"#, Some(r#"{"mcpServers": {}}"#)),
        (r#"/* mine */ {"hooks": {STOP}}"#, Some("/* mine */ {}")),
        (r#"{"hooks": {/* mine */ STOP}}"#, Some(r#"{"hooks": {/* mine */}}"#)),
        ("{}", Some("{}")),
    ] {
        let mut config = read("gemini", &text.replace("STOP", &stop)).unwrap();
        config.adopt(&["/hooks/Stop/@kit", "absent"]);
        config.set(&[("/hooks/Stop/@kit", None), ("absent", None)].into()).unwrap();
        assert_eq!(config.to_bytes().as_deref(), left.map(str::as_bytes), "{text}");
    }
}

#[test]
fn a_conflict_over_anything_of_the_users_is_theirs_to_settle() {
    let stop =
        |hooks: &[Value]| format!("{}\n", json!({ "hooks": { "Stop": [{ "hooks": hooks }] } }));
    let check = |dialect, ours: &str, theirs: &str| {
        let merged = read(dialect, &conflicted(ours, None, theirs));
        merged.and_then(|merged| merged.check_sides(&["a", "/hooks/Stop/@kit"]))
    };
    let ours = stop(&[hook("kit", "a")]);
    check("gemini", &ours, &stop(&[hook("kit", "b"), hook("kit", "c")])).unwrap();
    check("gemini", &ours, "{}\n").unwrap();
    for (dialect, ours, theirs, why) in [
        ("gemini", &*ours, &*stop(&[hook("kit", "a"), json!({})]), "differ in `hooks.Stop`"),
        ("gemini", "{\"theme\": 1}\n", "{\"theme\": 2}\n", "differ in `theme`"),
        ("gemini", "{}\n", "{} // mine\n", "differ in comments"),
        ("vscode", "{}\n", "{\"inputs\": [{\"id\": \"own\"}]}\n", "differ in `inputs`"),
        ("codex", "k = 1 # one\n", "k = 1 # two\n", "differ in comments"),
        ("gemini", "{}\n", "{\n", "their side is broken"),
        ("codex", "k =\n", "k = 1\n", "our side is broken"),
    ] {
        let refusal = check(dialect, ours, theirs).unwrap_err().to_string();
        assert!(
            refusal.starts_with("`f` has a merge conflict") && refusal.contains(why),
            "{refusal}"
        );
    }
}

#[test]
fn markers_in_a_string_are_no_conflict() {
    let text = format!("note = '''\n{}'''\n", conflicted("a\n", None, "b\n"));
    let config = read("codex", &text).unwrap();
    assert!(!config.is_merging());
    assert_eq!(content(&config), text);
}

#[test]
fn a_toml_config_beyond_the_limit_is_refused() {
    let refusal = read("codex", &"# note\n".repeat(400_000)).unwrap_err().to_string();
    assert!(refusal.contains("a config in TOML may hold at most 2 MiB"), "{refusal}");
}
