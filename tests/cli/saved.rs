//! Files as people really save them give the clean file's result, or a message that names the cause.

use crate::support::{Project, World, skill};

const MANIFEST: &str = "# Café\n[project]\nhosts = [\"claude-code\", \"codex\"]\n\n[sources]\n\
                        default = { github = \"acme/skills\" }\n\n[skills]\nmail = \"*\"\n";

type Saving = fn(&str) -> Vec<u8>;

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    crlf(text).encode_utf16().flat_map(unit).collect()
}

/// Ways to save a text that must not change what it means.
const SAVINGS: [(&str, Saving); 6] = [
    ("CRLF", |text| crlf(text).into()),
    ("a BOM", |text| format!("\u{feff}{text}").into()),
    ("Notepad", |text| format!("\u{feff}{}", crlf(text)).into()),
    ("PowerShell", |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
    ("UTF-16 BE", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("tabs", |text| text.replace(" = ", "\t=\t").replace("\": ", "\":\t").into()),
];

/// Ways that can only be guessed at. Each text has an accent on its first line.
const UNREADABLE: [Saving; 2] =
    [|text| text.chars().map(|c| c as u8).collect(), |text| utf16(text, u16::to_le_bytes)];

fn project(world: &World) -> Project {
    let catalog = world.repo("acme/skills");
    catalog.skill("mail", "mcp: { server_name: mail, command: mail }\nenv: [KEY]", "Send.");
    catalog.skill("tone", "", "Be kind.").commit();
    let project = world.empty_project("Área de Trabalho/my project (1)");
    project.write("skills.toml", MANIFEST);
    project
}

fn bytes(project: &Project, path: &str) -> Vec<u8> {
    std::fs::read(project.join(path)).unwrap()
}

#[test]
fn a_manifest_gives_the_same_lock_and_is_edited_as_it_was_saved() {
    let world = World::new();
    let project = project(&world);
    project.sync();
    let lock = project.read("skills.lock");
    for (how, save) in SAVINGS {
        project.write("skills.toml", save(MANIFEST)).remove("skills.lock");
        project.ok("sync");
        assert_eq!(project.read("skills.lock"), lock, "{how}");
        project.ok("add tone");
        assert!(bytes(&project, "skills.toml").starts_with(&save(MANIFEST)), "{how}");
        project.ok("remove tone");
        assert_eq!(bytes(&project, "skills.toml"), save(MANIFEST), "{how}");
    }
    for save in UNREADABLE {
        project.write("skills.toml", save(MANIFEST));
        project.refuses("sync", 2).says("skills.toml").says("line 1").says("save it as UTF-8");
    }
}

#[test]
fn slips_in_a_manifest_are_named_with_their_line() {
    let world = World::new();
    let project = project(&world);
    let slips = [
        ("[skills]", "[Skills]", "skills.toml:8", "did you mean `skills`?"),
        ("github", "GitHub", "skills.toml:6", "did you mean `github`?"),
        ("\"codex\"", "\"Codex\"", "skills.toml:3", "did you mean `codex`?"),
        ("# Café", "```toml", "skills.toml:1", "Markdown fence"),
        ("mail", "Mail", "skills.toml:9", "lower-case"),
        ("\"*\"", "“*”", "skills.toml:9", "curly quotes"),
        ("mail =", "mail\u{a0}=", "skills.toml:9", "no-break space"),
        ("\"*\"", r#"{ path = "C:\Users\me\mail" }"#, "skills.toml:9", "Windows path"),
        ("\"*\"", r#"{ path = "..\team\notes" }"#, "skills.toml:9", "Windows path"),
    ];
    for (right, wrong, line, cause) in slips {
        project.write("skills.toml", MANIFEST.replace(right, wrong));
        project.refuses("sync", 2).says(line).says(cause);
    }
}

#[test]
fn a_lock_still_fits_and_is_not_rewritten() {
    let world = World::new();
    let project = project(&world);
    project.sync();
    let lock = project.read("skills.lock");
    for (how, save) in SAVINGS {
        project.write("skills.lock", save(&lock)).remove(".claude");
        project.ok("sync --locked --offline");
        project.ok("sync");
        assert!(
            project.has(".claude/skills/mail") && bytes(&project, "skills.lock") == save(&lock),
            "{how}"
        );
    }
}

#[test]
fn a_dotenv_gives_the_same_value() {
    const DOTENV: &str = "# Café\nOTHER=1\nKEY = é$x y\n";
    let world = World::new();
    let project = project(&world);
    let show = "exec --env KEY -- git --config-env=my.key=KEY config my.key";
    for (how, save) in SAVINGS {
        for text in [DOTENV, "KEY=\"é$x y\"", "export KEY='é$x y'  \n\n"] {
            project.write(".env", save(text));
            assert_eq!(project.ok(show).both(), "é$x y\n", "{how}");
        }
    }
    for save in UNREADABLE {
        project.write(".env", save(DOTENV));
        project.ok("sync").says(".env").says("save it as UTF-8").says("needs `KEY`").omits("$x");
    }
    for (text, cause) in [
        ("KEY=“secret”", "curly quotes"),
        ("KEY: secret", "`NAME=value`"),
        ("KEY=\"secret", "never closed"),
    ] {
        project.write(".env", text);
        project.ok("sync").says(".env:1").says(cause).omits("secret");
    }
}

#[test]
fn a_skill_declares_the_same_and_is_installed_byte_for_byte() {
    let world = World::new();
    let project = world.project("[skills]\nmail = { path = 'My Skills\\café' }\n");
    let text = skill(
        "mail",
        "version: 1.10\nenv: [KEY]\nmcp:\n  server_name: mail\n  command: é",
        "Send.",
    );
    let declared = |saved: &[u8]| {
        project
            .write("My Skills/café/SKILL.md", saved)
            .write("My Skills/café/Notas finais é.md", "x");
        project.dir("skills").remove("");
        project.ok("sync");
        assert_eq!(project.files("skills/mail"), project.files("My Skills/café"));
        ["version", "capabilities"].map(|key| project.locked("mail")[key].clone())
    };
    let clean = declared(text.as_bytes());
    assert!(clean[0] == "1.10" && clean[1].to_string().contains('é'));
    for (how, save) in SAVINGS {
        assert_eq!(declared(&save(&text)), clean, "{how}");
    }
    for (old, new) in [
        ("\n  ", "\n\t"),
        ("\n", "  \n"),
        ("\n", "\r"),
        ("---\nname", "\n---\nname"),
        ("About mail.", "Use when: asked"),
    ] {
        assert_eq!(declared(text.replace(old, new).as_bytes()), clean, "{new:?}");
    }
}

#[test]
fn a_skill_file_in_another_letter_case_is_named() {
    let world = World::new();
    let catalog = world.repo("acme/skills");
    catalog.write("mail/skill.md", skill("mail", "", "Send.")).commit();
    let project = world.project("");
    project.write("mine/Skill.md", skill("mine", "", "Send."));
    project.refuses("add ./mine", 2).says("Skill.md").says("SKILL.md");
    for args in ["add acme/skills mail", "add acme/skills/mail", "add acme/skills --all"] {
        project.refuses(args, 2).says("mail/skill.md").says("SKILL.md");
    }
}

#[test]
fn a_squad_needs_the_same_and_is_edited_as_it_was_saved() {
    const SQUAD: &str = "name: Café\nskills:\n  - mail\n";
    let (file, agent) = ("squads/news/squad.yaml", "squads/news/agents/Ana María.agent.md");
    let world = World::new();
    let project = project(&world);
    project.write(".env", "KEY=x").write(file, SQUAD).write(agent, "---\nskills: [absent]\n---\n");
    project.sync();
    let clean = project.run("check").exits(1).says("absent").stdout;
    for (how, save) in SAVINGS {
        project.write(file, save(SQUAD)).write(agent, save("---\nskills: [absent]\n---\n"));
        assert_eq!(project.run("check").exits(1).stdout, clean, "{how}");
        project.ok("add tone --squad news");
        assert_eq!(bytes(&project, file), save(&format!("{SQUAD}  - tone\n")), "{how}");
        project.ok("remove tone --yes");
    }
    for save in UNREADABLE {
        project.write(file, save(SQUAD));
        project.refuses("check", 2).says("squad.yaml").says("save it as UTF-8");
    }
}

#[test]
fn a_host_config_gets_its_entry_and_gives_it_back() {
    let configs = [
        (
            ".mcp.json",
            "{ \"note\": \"Café\",\n\t\"mcpServers\": {\n\t\t\"own\": { \"command\": \"x\" }\n\t}\n}\n",
        ),
        (".codex/config.toml", "# Café\n[mcp_servers.own]\ncommand = \"x\"\n"),
    ];
    let world = World::new();
    let project = project(&world);
    project.replace("skills.toml", "mail = \"*\"\n", "");
    for (how, save) in SAVINGS {
        configs.iter().for_each(|(file, text)| _ = project.write(file, save(text)));
        project.settles("add mail");
        for (file, text) in configs {
            assert!(bytes(&project, file).len() > save(text).len(), "{file}, {how}");
        }
        project.ok("remove mail");
        for (file, text) in configs {
            assert_eq!(bytes(&project, file), save(text), "{file}, {how}");
        }
    }
    for (file, text) in configs {
        for save in UNREADABLE {
            project.write(file, save(text));
            project.refuses("add mail", 2).says(file).says("save it as UTF-8");
        }
        project.write(file, text);
    }
}
