//! Proving entries of the lock against their sources, for `audit` and `review`.

use std::collections::BTreeMap;

use crate::audit::upstream::{self, Verdict};
use crate::lock::{Lock, Locked};
use crate::model::{Location, Result, SkillName};
use crate::ops::Workspace;
use crate::sys::parallel;

pub const MISSTATED: &str = "its entry does not say what its files say";

/// Why an entry is false, if it is. An error means that its source could not be asked.
pub type Untruth = Result<Option<String>>;

/// The answer for each of `entries` that has an upstream.
pub fn prove(
    workspace: &Workspace,
    lock: &Lock,
    entries: &[&Locked],
) -> Result<BTreeMap<SkillName, Untruth>> {
    let (sources, _cache) = workspace.sources.afresh()?;
    let mut groups = BTreeMap::<Location, Vec<&Locked>>::new();
    for entry in entries.iter().filter(|entry| !entry.pin.is_path()) {
        groups.entry(entry.pin.location()).or_default().push(entry);
    }
    let prove = |group: Vec<&Locked>| {
        let verdicts = upstream::prove(&sources, &workspace.requirements, lock, &group);
        Vec::from_iter(group.into_iter().zip(verdicts).map(|(entry, verdict)| {
            let verdict = verdict.map_err(|error| error.context(entry.pin.location()));
            (entry.name().clone(), verdict.and_then(|verdict| untruth(workspace, entry, verdict)))
        }))
    };
    Ok(parallel::map(groups.into_values(), prove).into_iter().flatten().collect())
}

fn untruth(workspace: &Workspace, entry: &Locked, verdict: Verdict) -> Untruth {
    let Workspace { requirements, patches, .. } = workspace;
    let source = match verdict {
        Ok(source) => source,
        Err(why) => return Ok(Some(why)),
    };
    if let Err(why) = entry.check_signature(&source, requirements, &workspace.project().root) {
        return Ok(Some(why.into_notice().message));
    }
    // `installed-hash` vouches for a vendored copy, so it too must follow from the source.
    let files = entry.adapt_as_declared(&source, requirements, patches)?;
    Ok(entry.verify(&files).err().map(|_| MISSTATED.to_owned()))
}
