//! What an agent is given where `doctor` is run: its member's parts, and the rules in every prompt.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::{DoctorReport, Patient};
use crate::host::Host;
use crate::model::{Notice, count, list};
use crate::ops::tally;
use crate::package::{Audience, Package, Part};
use crate::project::{Checkout, Scope};
use crate::skill::Applies;
use crate::sync::{Finder, OwnPart, Survey};

impl Patient<'_> {
    pub(super) fn check_member(&self, member: &Path, report: &mut DoctorReport) {
        let survey = &self.status.plan.survey;
        if member.as_os_str().is_empty() {
            let members = Some(survey.target.members.len()).filter(|members| *members > 0);
            let line = members.map(|members| {
                format!(
                    "{}; run this in one to see what an agent gets there",
                    count(members, "member")
                )
            });
            return report.add("members", Vec::new(), Vec::new(), line);
        }
        let packages =
            survey.goal.deliveries.iter().filter(|(_, delivery)| delivery.within.covers(member));
        let servers = self.servers.0.iter().filter(|(_, server)| server.within.covers(member));
        let shown = |name| survey.own(name).map_or(name, |own| &own.name).to_string();
        let its_own = packages
            .clone()
            .map(|(name, delivery)| (shown(name), &delivery.within))
            .chain(servers.clone().map(|(name, server)| (name.to_string(), &server.within)))
            .filter_map(|(name, within)| (*within != Audience::Everybody).then_some(name));
        let its_own = Some(list(its_own)).filter(|names| !names.is_empty());
        let line = format!(
            "an agent that is started in `{}` gets {}, with {}{}",
            member.display(),
            tally(packages.map(|(name, _)| &*survey.packages[name].entry)),
            count(servers.count(), "server"),
            its_own.map(|names| format!("; of those, the root lacks {names}")).unwrap_or_default(),
        );
        report.add("members", Vec::new(), Vec::new(), Some(line));
    }

    /// What the project keeps in one host's folder, and `own` does not give to the others.
    pub(super) fn check_own(&self, report: &mut DoctorReport) {
        let (project, plan) = (self.workspace.project(), &self.status.plan);
        let Survey { target, packages, .. } = &*plan.survey;
        if self.workspace.layout.folders.len() < 2 || project.scope == Scope::User {
            return;
        }
        let managed = &plan.copies.iter().map(|(copy, _)| copy.path()).collect();
        let finder =
            Finder { project, lock: &self.workspace.lock, managed, target, needs_sidecar: false };
        let checkout = Checkout::around(&project.root);
        let is_shared = |part: &OwnPart| {
            let is_it = |package: &Arc<Package>| {
                package.own.as_ref().is_some_and(|own| own.name == part.id.name)
            };
            packages.values().any(is_it)
                || checkout.as_ref().is_some_and(|git| git.ignores(&part.path))
        };
        let warning = |folder: String| {
            let parts = finder.parts(&[project.root.join(&folder)]).ok()?;
            let names = parts
                .iter()
                .filter(|part| !is_shared(part))
                .map(|part| &part.id.name)
                .collect_vec();
            let notice =
                Notice::new(format!("only some hosts read what the project keeps in `{folder}`"))
                    .details(names.iter().map(ToString::to_string));
            let is_named = target.layout.own.contains(&folder);
            (!names.is_empty() && !is_named).then(|| {
                notice.hint(format!(
                    "put \"{folder}\" in `own` under `[project]`, or run `skillpm import`"
                ))
            })
        };
        let members = target.members.iter().map(|member| format!("{}/", member.name));
        let folders = [String::new()].into_iter().chain(members).flat_map(|home| {
            [".claude", ".agents", ".cursor", ".github"].map(|folder| format!("{home}{folder}"))
        });
        let warnings = folders.filter_map(warning);
        report.add("own", Vec::new(), warnings.collect(), None);
    }

    pub(super) fn check_rules(&self, member: &Path, report: &mut DoctorReport) {
        let hosts = self.workspace.layout.hosts.iter();
        let by_load = hosts.map(|host| (self.rules_for(host, member), host.name)).into_group_map();
        for ((always, characters, scoped), hosts) in by_load.into_iter().sorted() {
            let later = (scoped > 0)
                .then(|| format!(", and {} only where needed", count(scoped, "more rule")));
            let line = format!(
                "every prompt in {} carries {} of {characters} characters (about {}){}",
                list(hosts),
                count(always, "rule"),
                count(characters.div_ceil(4), "token"),
                later.unwrap_or_default(),
            );
            report.add("rules", Vec::new(), Vec::new(), (always + scoped > 0).then_some(line));
        }
    }

    /// How many rules always apply, their length, and how many others there are.
    fn rules_for(&self, host: &Host, member: &Path) -> (usize, usize, usize) {
        let survey = &self.status.plan.survey;
        let (mut always, mut characters, mut scoped) = (0, 0, 0);
        for (name, delivery) in &survey.goal.deliveries {
            let narrowed = survey.packages[name].narrowed(&delivery.off).ok().flatten();
            let parts = narrowed.as_ref().unwrap_or(&survey.packages[name]).parts_for(host.id);
            for part in parts.filter(|_| {
                delivery.listed.has(host.id)
                    && delivery.within.covers(member)
                    && !survey.goal.personal.withheld.contains(&(host.id, name.clone()))
            }) {
                match part {
                    Part::Rule(rule) if rule.applies == Applies::Always => {
                        always += 1;
                        characters += rule.body.trim().chars().count();
                    }
                    Part::Rule(_) => scoped += 1,
                    _ => {}
                }
            }
        }
        (always, characters, scoped)
    }
}
