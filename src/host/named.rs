//! The hosts that are named outside `[project]` of the manifest: by a person, or by an entry.

use super::Host;
use crate::model::{Placement, Result};
use crate::requirements::Requirements;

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
