//! What an agent is given where `doctor` is run: its member's parts, and the rules in every prompt.

use std::path::Path;

use itertools::Itertools;

use super::{DoctorReport, Patient};
use crate::host::Host;
use crate::model::{count, list};
use crate::ops::tally;
use crate::package::{Audience, Part};
use crate::skill::Applies;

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
            for part in
                parts.filter(|_| delivery.listed.has(host.id) && delivery.within.covers(member))
            {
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
