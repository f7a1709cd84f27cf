//! `list`, `match` and `prompt --index` over 1,000 skills, against a `cat` of their SKILL.md files,
//! and a hook through the adapter against the same hook alone.
//!
//! Run with `cargo bench --bench runtime`. It fails if a command takes ten times as long as `cat`,
//! or the adapter adds ten milliseconds.
#![allow(clippy::print_stdout, clippy::disallowed_methods)]

use std::error::Error;
use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const SKILLS: usize = 1000;
const PLUGINS: usize = 200;
const GUARD: &str = "cat >> seen";
const ROUNDS: usize = 31;
const MOST: f64 = 10.0;
const COMMANDS: [&[&str]; 3] = [
    &["list"],
    &["match", "review topic-7 and write tests", "--role", "tester"],
    &["prompt", "--index"],
];

fn main() -> Result {
    let scratch = tempfile::tempdir()?;
    let [source, copied, managed] =
        ["source", "copied", "managed"].map(|dir| scratch.path().join(dir));
    let command = |program: &str, dir: &Path, args: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(dir)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name == "PATH"));
        command.env("HOME", scratch.path()).env("SKILLPM_CACHE_DIR", scratch.path().join("cache"));
        command
    };
    let skillpm = env!("CARGO_BIN_EXE_skillpm");

    write_skills(&copied)?;
    write_skills(&source)?;
    let commit =
        ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Add"];
    for args in [&["init", "-qb", "main"][..], &["add", "."], &commit] {
        time(&mut command("git", &source, args))?;
    }
    fs::create_dir(&managed)?;
    let manifest = format!(
        "[sources]\ndefault = {{ git = 'file://{}', include = ['*'] }}\n",
        source.display()
    );
    fs::write(managed.join("skills.toml"), manifest)?;
    time(&mut command(skillpm, &managed, &["sync", "-q"]))?;

    let files = Vec::from_iter((0..SKILLS).map(|n| format!("skills/skill-{n}/SKILL.md")));
    let files = Vec::from_iter(files.iter().map(String::as_str));
    let mut worst = 0f64;
    for (label, dir) in [("unmanaged", &copied), ("installed from git", &managed)] {
        let mut commands = vec![command("cat", dir, &files)];
        commands.extend(COMMANDS.map(|args| command(skillpm, dir, args)));
        let medians = medians(&mut commands)?;
        println!("{SKILLS} skills, {label}: cat takes {:.1?}", medians[0]);
        for (args, median) in COMMANDS.iter().zip(&medians[1..]) {
            let ratio = median.div_duration_f64(medians[0]);
            println!("  {:<7} {median:>8.1?} {ratio:>5.1} x cat", args[0]);
            worst = worst.max(ratio);
        }
    }

    let hooked = scratch.path().join("hooked");
    write_plugins(&hooked)?;
    time(&mut command(skillpm, &hooked, &["sync", "-q"]))?;
    let settings: serde_json::Value =
        serde_json::from_slice(&fs::read(hooked.join(".codex/hooks.json"))?)?;
    let entry =
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().ok_or("no hook")?;
    let lines = [GUARD.to_owned(), entry.replacen("skillpm", &format!("'{skillpm}'"), 1)];
    let start = |line: String| command("sh", &hooked, &["-c", &format!("exec <call.json; {line}")]);
    let [alone, adapted] = medians(&mut lines.map(start))?[..] else {
        return Err("no times".into());
    };
    println!(
        "{PLUGINS} plugins: a hook takes {alone:.1?} alone, and {adapted:.1?} through the adapter"
    );
    // Each start leaves a line, so an adapter that ran nothing cannot pass for a fast one.
    if fs::read_to_string(hooked.join("seen"))?.matches("tool_name").count() != 2 * ROUNDS {
        return Err("the hook did not run every time".into());
    } else if adapted >= alone + Duration::from_millis(10) {
        return Err("the adapter adds ten milliseconds".into());
    } else if worst >= MOST {
        return Err(format!("a command took {worst:.1} times as long as cat").into());
    }
    Ok(())
}

/// Each SKILL.md is about 6 kB. One skill in three has two more files, as in public catalogs.
fn write_skills(project: &Path) -> Result {
    let body = "Read the request, follow each step in order, and check the result.\n".repeat(85);
    let purpose = "Use it when the user asks for a report, a review or a summary. ".repeat(3);
    for n in 0..SKILLS {
        let dir = project.join(format!("skills/skill-{n}"));
        let header = format!(
            "name: skill-{n}\ndescription: Handles topic {n}. {purpose}\nversion: 1.{n}.0\n\
             categories: [data, design]\ntriggers: [topic-{n}, subject-{n}]\nroles: [role-{}]\n",
            n % 10
        );
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("SKILL.md"), format!("---\n{header}---\n\n{body}"))?;
        if n % 3 == 0 {
            fs::create_dir(dir.join("references"))?;
            for name in ["api", "examples"] {
                fs::write(
                    dir.join(format!("references/{name}.md")),
                    format!("{n} {name}\n{body}"),
                )?;
            }
        }
    }
    Ok(())
}

fn write_plugins(project: &Path) -> Result {
    let group =
        json!({ "matcher": "^(Bash|Write)$", "hooks": [{ "type": "command", "command": GUARD }] });
    let mut manifest = "[project]\nhosts = ['codex']\n[plugins]\n".to_owned();
    for n in 0..PLUGINS {
        let dir = project.join(format!("plugin-{n}"));
        fs::create_dir_all(dir.join(".claude-plugin"))?;
        let keys = json!({ "name": format!("plugin-{n}"), "hooks": { "PreToolUse": [group] } });
        fs::write(dir.join(".claude-plugin/plugin.json"), keys.to_string())?;
        manifest += &format!("plugin-{n}.path = 'plugin-{n}'\n");
    }
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } });
    fs::write(project.join("call.json"), call.to_string())?;
    Ok(fs::write(project.join("skills.toml"), manifest)?)
}

/// The commands take turns, so that a busy moment slows them all alike.
fn medians(commands: &mut [Command]) -> Result<Vec<Duration>> {
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(time(command)?);
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    Ok(times.iter().map(|times| times[ROUNDS / 2]).collect())
}

/// From start to exit, with the output read through a pipe as an agent would read it.
fn time(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    io::copy(&mut child.stdout.take().ok_or("no stdout")?, &mut io::sink())?;
    if !child.wait()?.success() {
        return Err(format!("{} failed", command.get_program().display()).into());
    }
    Ok(start.elapsed())
}
