//! What hosts send to the hook adapter.

use serde_json::{Value, json};

use crate::adapter::{Adapter, Surroundings};
use crate::host::HOSTS;
use crate::package::Hooks;

/// In every host's dialect, a guard refuses input that is no JSON object, and any input gets an answer.
pub fn adapter(input: &[u8]) {
    // The hook matches no tool, so no program is started.
    let hook = json!({ "matcher": "^\\b\\B$", "command": "exit 0" });
    let set = json!({ "digest": "0", "event": "PreToolUse", "hooks": [hook] });
    let table: Hooks =
        serde_json::from_value(json!({ "sets": [set], "servers": ["tools"], "settings": {} }))
            .unwrap();
    let is_object = serde_json::from_str::<Value>(&encoding_rs::UTF_8.decode(input).0)
        .is_ok_and(|value| value.is_object());
    for dialect in HOSTS.iter().filter_map(|host| host.hooks) {
        let around = Surroundings {
            plugin: "kit".parse().unwrap(),
            root: "/nowhere/kit".into(),
            data: "/nowhere/data".into(),
            project: "/nowhere".into(),
            settings: Default::default(),
        };
        let answer = Adapter { dialect, table: &table, set: &table.sets[0], around }.answer(input);
        assert!(answer.is_object());
        let refuses = answer["refusal"].is_string() || answer.to_string().contains("\"deny\"");
        assert!(refuses || is_object, "{}: {answer}", dialect.id);
    }
}
