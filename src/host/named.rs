//! The hosts that are named outside `[project]` of the manifest: by a person, an entry or another tool.

use itertools::Itertools;

use super::{HOSTS, Host, SHARED_HOST};
use crate::model::{Placement, Result};
use crate::requirements::Requirements;
use crate::skill::{Document, yaml};

/// The hosts that the person has beside the project's.
pub(super) fn personal_hosts(requirements: &Requirements) -> Result<Vec<&'static Host>> {
    let Some(personal) = &requirements.personal else { return Ok(Vec::new()) };
    let more = personal.hosts().iter().filter(|id| !requirements.hosts.contains(id));
    let hosts = more.map(|id| Host::find(id)).collect::<Result<_>>();
    hosts.map_err(|error| personal.origin("project", "hosts").blame(error))
}

/// An entry may name a host that the project lacks, since a teammate may have it, but not an unknown one.
pub(super) fn check_entry_hosts(requirements: &Requirements) -> Result<()> {
    let check = |it: &Placement| it.hosts.iter().try_for_each(|id| Host::find(id).map(drop));
    for (name, source) in &requirements.sources {
        check(&source.spec.placement).map_err(|it| it.context(format!("in `sources.{name}`")))?;
    }
    for spec in requirements.skills.values() {
        check(&spec.placement).map_err(|error| spec.origin.blame(error))?;
    }
    for server in requirements.servers.values() {
        check(server.placement()).map_err(|error| server.origin.blame(error))?;
    }
    Ok(())
}

/// skillpm's id for what another tool calls an agent.
pub fn host_called(name: &str) -> Result<&'static Host> {
    const SPELLINGS: [(&str, &str); 6] = [
        ("agentsmd", SHARED_HOST),
        ("augmentcode", "augment"),
        ("codexcli", "codex"),
        ("copilotcli", "github-copilot"),
        ("factorydroid", "droid"),
        ("kilocode", "kilo"),
    ];
    let name = name.trim_end_matches("-legacy");
    let name = SPELLINGS.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, id)| id);
    let is_called = |host: &&Host| host.alias == name || host.id.replace('-', "") == name;
    let called = HOSTS.iter().find(|host| !name.is_empty() && is_called(host));
    Host::find(called.map_or(name, |host| host.id))
}

/// The ids of those agents that skillpm knows.
pub fn hosts_called(names: &[String]) -> Vec<&'static str> {
    names.iter().filter_map(|name| host_called(name).ok()).map(|host| host.id).unique().collect()
}

/// The hosts that one of rulesync's sources is for, unless it is for all.
pub fn targets_of(source: &Document) -> Option<Vec<&'static str>> {
    let targets = source.fields.get("targets").map(yaml::texts)?;
    targets.iter().all(|target| target != "*").then(|| hosts_called(&targets))
}
