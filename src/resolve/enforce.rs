//! Holding a lock to the policy. A pin that fits needs no source, so nothing else would ask about it.

use std::collections::BTreeSet;

use super::Resolver;
use crate::lock::{Lock, Locked};
use crate::model::{CapabilityKind, Error, Result, count, list};
use crate::requirements::Policy;

impl Resolver<'_> {
    /// Names all that is denied at once, since it has to be removed at once.
    pub(super) fn enforce_policy(&self, live: &Lock) -> Result<()> {
        let policy = &self.requirements.policy;
        let (mut denied, mut details) = (Vec::new(), Vec::new());
        for (name, entry) in &live.skills {
            let reasons = objections(policy, entry);
            details.extend(reasons.iter().map(|why| format!("`{name}`: {why}")));
            if !reasons.is_empty() {
                denied.push(&**entry);
            }
        }
        if !denied.is_empty() {
            let what = match denied[..] {
                [only] => format!("`{}`", only.name()),
                _ => count(denied.len(), "skill"),
            };
            let error = Error::new(format!("the policy denies {what}")).details(details);
            return Err(error.hint(self.remedy(&denied, live)));
        }
        for (name, entry) in &live.skills {
            for location in entry.pin.locations().iter().chain(&entry.listed.marketplace) {
                policy.admit(location).map_err(|error| error.context(format!("`{name}`")))?;
            }
        }
        if let Some(key) = policy.key_against_capability(CapabilityKind::Mcp)
            && let Some((name, server)) = self.requirements.servers.first_key_value()
        {
            let error = Error::new(format!("{key} rules out servers"));
            return Err(server.origin.blame(error.hint(format!("take `[mcp.{name}]` out"))));
        }
        Ok(())
    }

    /// What to remove, and from where, to be rid of these.
    fn remedy(&self, denied: &[&Locked], live: &Lock) -> String {
        let (mut own, mut steps) = (BTreeSet::new(), BTreeSet::new());
        let (mut pending, mut seen) = (denied.to_vec(), BTreeSet::new());
        let dependents = live.dependents();
        while let Some(entry) = pending.pop() {
            let name = entry.name();
            if !seen.insert(name) {
                continue;
            }
            pending.extend(dependents.of(name).iter().map(|(parent, _)| *parent));
            if let Some(baseline) = self.requirements.baseline_of(name, entry.included_by.as_ref())
            {
                steps.insert(format!("have `{name}` taken out of the baseline `{baseline}`"));
            } else if let Some(source) = &entry.included_by
                && self.requirements.policy.denial_of(&entry.source()).is_some()
            {
                steps.insert(format!("take the source `{source}` out of skills.toml"));
            } else if entry.included_by.is_some() || self.requirements.spec(name).is_some() {
                if self.old.skills.contains_key(name) {
                    own.insert(name.as_str());
                } else {
                    steps.insert(format!("leave `{name}` out of the project"));
                }
            }
        }
        let remove = format!("run `skillpm remove {}`", Vec::from_iter(own.clone()).join(" "));
        list((!own.is_empty()).then_some(remove).into_iter().chain(steps))
    }
}

fn objections(policy: &Policy, entry: &Locked) -> Vec<String> {
    let mut reasons = Vec::new();
    for location in entry.pin.locations().iter().chain(&entry.listed.marketplace) {
        reasons.extend(policy.denial_of(location));
    }
    for hash in [entry.pin.hash(), entry.installed_hash].into_iter().flatten() {
        if let Some(key) = policy.key_against_hash(hash) {
            reasons.push(format!("{key} rules out its files at {}", entry.pin.label()));
        }
    }
    if policy.denies_capabilities() {
        let mut kinds = BTreeSet::new();
        for capability in entry.capabilities.all() {
            if let Some(key) = policy.key_against_capability(capability.kind)
                && kinds.insert(capability.kind)
            {
                reasons.push(format!(
                    "it has the capability `{}`, which {key} rules out",
                    capability.kind
                ));
            }
        }
    }
    reasons
}
