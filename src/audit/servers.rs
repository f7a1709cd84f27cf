//! MCP servers and hooks that run whatever a registry serves on the day.

use super::{Finding, Hit, Rule, Severity, line_of};
use crate::lock::Lock;
use crate::model::{Capabilities, Digest, Result, Server, ServerName};
use crate::plugin;
use crate::project::MANIFEST;
use crate::requirements::Requirements;
use crate::skill::{Files, SKILL_FILE};

/// Programs that fetch a package and run it, with the word that makes them do so.
const RUNNERS: [(&str, Option<&str>); 11] = [
    ("npx", None),
    ("uvx", None),
    ("uv", Some("--with")),
    ("bunx", None),
    ("pnpx", None),
    ("pnpm", Some("dlx")),
    ("yarn", Some("dlx")),
    ("npm", Some("exec")),
    ("pipx", Some("run")),
    ("docker", Some("run")),
    ("podman", Some("run")),
];

/// The servers that a skill defines, unless the manifest overrides them.
pub fn of_servers(
    files: &Files,
    capabilities: &Capabilities,
    requirements: &Requirements,
    lock: &Lock,
) -> Result<Vec<Finding>> {
    let own = capabilities.mcp.iter().filter(|(name, _)| !requirements.servers.contains_key(*name));
    let hits = own.filter_map(|(name, server)| unpinned(name, server, lock));
    let of_hook = |(event, hooks): (&String, &String)| {
        let what = fetched_by(&Vec::from_iter(hooks.split([' ', '"', '\\'])))?;
        let message = format!("a {event} hook runs {what}, at no fixed version");
        Some(Hit {
            line: 1,
            rule: Rule::UnpinnedServer,
            severity: Severity::Warning,
            message,
            content: Digest::of(hooks),
        })
    };
    let hits = hits.chain(capabilities.hooks.iter().filter_map(of_hook));
    let Some(file) = files.get(SKILL_FILE).or(files.get(plugin::MANIFEST)) else {
        return Ok(Vec::new());
    };
    hits.map(|hit| Ok(Hit { line: line_of(file, "mcp")?, ..hit }.in_file(file.path.as_str())))
        .collect()
}

/// The project's own servers, whose commands are held to the same rules as a skill's.
pub fn of_manifest(requirements: &Requirements, lock: &Lock) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, server) in &requirements.servers {
        let line = server.origin.line().unwrap_or(1);
        let hits = super::hits(&server.to_string(), super::Use::Run);
        let hits = hits.into_iter().chain(unpinned(name, server, lock));
        findings.extend(hits.map(|hit| Hit { line, ..hit }.in_file(MANIFEST)));
    }
    findings.sort();
    findings
}

fn unpinned(name: &ServerName, server: &Server, lock: &Lock) -> Option<Hit> {
    let Server::Stdio { command, args, .. } = server else { return None };
    let packages = server.runner().map(|runner| runner.set.packages).unwrap_or_default();
    let what = if packages.is_empty() {
        // The runner may be behind `cmd /c` or `sh -c`.
        let words = [command].into_iter().chain(args.iter().map(|arg| &arg.0));
        fetched_by(&Vec::from_iter(words.flat_map(|word| word.split_whitespace())))?
    } else {
        let mut packages = packages.into_iter();
        format!("`{}`", packages.find(|it| it.exact_version().or(lock.version_of(it)).is_none())?)
    };
    let message = format!("the server `{name}` runs {what}, at no fixed version");
    let content = Digest::of(server.to_string());
    Some(Hit { line: 1, rule: Rule::UnpinnedServer, severity: Severity::Warning, message, content })
}

/// What a line fetches, unless it gives a whole version.
fn fetched_by(words: &[&str]) -> Option<String> {
    let is_used = |(runner, verb): &&(&str, Option<&str>)| {
        words.iter().any(|word| program(word) == *runner)
            && verb.is_none_or(|verb| words.contains(&verb))
    };
    let (runner, _) = RUNNERS.iter().find(is_used)?;
    (!words.iter().any(|word| is_exact(word))).then(|| format!("what `{runner}` fetches"))
}

fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.trim_end_matches(".cmd").trim_end_matches(".exe")
}

/// Whether a word ends in a whole version, a commit or an image's digest. An image's tag can move.
fn is_exact(word: &str) -> bool {
    let end = word.rsplit_once("==").or(word.rsplit_once(['@', '#'])).map(|(_, end)| end);
    end.is_some_and(|end| {
        end.starts_with("sha256:")
            || semver::Version::parse(end).is_ok()
            || end.parse::<crate::model::ObjectId>().is_ok()
    })
}
