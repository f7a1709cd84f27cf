//! Which of the lock's entries are installed, and for which hosts. Nothing here touches a disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::lock::{Lock, Locked};
use crate::model::{
    Error, FolderGlob, GroupName, Id, Kept, Omission, PartKind, Placement, Result, Server,
    ServerName, ServerTable, SkillName, Template,
};
use crate::package::{Audience, Names, Packages, PartSwitch, Servers, Starts, WantedServer};
use crate::project::Scope;
use crate::requirements::{Personal, Requirements};

/// The server through which hosts reach the skills on demand.
const ON_DEMAND_SERVER: &str = "skillpm-on-demand";

/// How one run departs from the groups that are usually selected.
#[derive(Clone, Debug, Default)]
pub struct GroupFlags {
    pub more: Vec<GroupName>,
    pub all: bool,
    pub no_defaults: bool,
}

/// Who gets an entry. One that skills of both kinds require is both listed and on demand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    pub listed: Audience,
    pub on_demand: Audience,
    pub within: Audience<FolderGlob>,
    pub keep: BTreeSet<Kept>,
    /// Its copies are committed.
    pub is_vendored: bool,
    /// The parts of a plugin that the person has switched off.
    pub off: BTreeSet<Omission>,
}

/// Which of the lock's entries a command is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Sync these and touch no other. `None` is all.
    pub only: Option<BTreeSet<SkillName>>,
    /// The entries that are installed even if they are switched off.
    pub named: BTreeSet<SkillName>,
    pub groups: GroupFlags,
    /// The entries and servers that stay as they are until a person has seen them.
    pub held: BTreeSet<SkillName>,
    pub held_servers: BTreeSet<ServerName>,
}

impl Selection {
    pub fn includes(&self, name: &SkillName) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(name)) && !self.held.contains(name)
    }

    pub fn is_everything(&self) -> bool {
        self.only.is_none() && self.held.is_empty() && self.held_servers.is_empty()
    }
}

/// What one set of choices takes from a lock.
#[derive(Clone)]
pub struct Chosen {
    pub deliveries: BTreeMap<SkillName, Delivery>,
    pub switched_off: BTreeSet<SkillName>,
    pub servers: Servers,
    pub names: Names,
    /// For each entry from whose own files a host may start a package.
    pub starts: BTreeMap<SkillName, Arc<Starts>>,
    /// Why there are no `servers`, if entries disagree about one.
    pub fault: Option<Error>,
}

impl Chosen {
    pub fn new(
        requirements: &Requirements,
        lock: &Lock,
        selection: &Selection,
        scope: Scope,
    ) -> Self {
        let choice = Choice::new(requirements, selection);
        let mut deliveries = choice.deliveries(lock);
        let all = Servers::wanted(requirements, lock);
        for (name, delivery) in &mut deliveries {
            if let Some((entry, all)) = lock.get(name).zip(all.as_ref().ok()) {
                delivery.off = PartSwitch::off(entry, requirements, all);
            }
        }
        let servers = all.and_then(|all| {
            with_on_demand(choice.servers(&all, &deliveries, lock), &deliveries, scope)
        });
        let starts = lock.entries().filter_map(|entry| {
            Some((entry.name().clone(), Starts::of(entry, lock, requirements, scope)?.into()))
        });
        Self {
            starts: starts.collect(),
            switched_off: lock
                .skills
                .keys()
                .filter(|name| !deliveries.contains_key(*name))
                .cloned()
                .collect(),
            deliveries,
            fault: servers.as_ref().err().cloned(),
            servers: servers.unwrap_or_default(),
            names: Names::of(lock, &[]),
        }
    }

    /// These under the names that the project's own parts leave free.
    pub fn beside_own(self, own: &Packages, lock: &Lock) -> Self {
        let ids = own.values().filter_map(|package| {
            Some(Id { kind: package.entry.id.kind, name: package.own.as_ref()?.name.clone() })
        });
        if own.is_empty() {
            self
        } else {
            Self { names: Names::of(lock, &Vec::from_iter(ids)), ..self }
        }
    }

    /// These with the project's own parts, which every host gets unless the person has disabled one.
    pub fn with_own(mut self, own: &Packages, requirements: &Requirements, lock: &Lock) -> Self {
        self = self.beside_own(own, lock);
        let switches = requirements.personal.as_ref().map(Personal::enabled);
        for (name, package) in own {
            let within =
                Audience::of(&package.own.iter().filter_map(|own| own.member.clone()).collect());
            if switches.and_then(|switches| switches.get(name.as_str())) == Some(&false) {
                self.switched_off.insert(name.clone());
            } else {
                let listed = package.own.as_ref().map_or(Audience::Nobody, |own| own.hosts.clone());
                self.deliveries
                    .insert(name.clone(), Delivery { listed, within, ..Delivery::default() });
            }
        }
        self
    }
}

/// What is switched on.
struct Choice<'a> {
    requirements: &'a Requirements,
    groups: BTreeSet<GroupName>,
    /// The entries that the command names, which are installed whatever their groups.
    named: &'a BTreeSet<SkillName>,
}

impl<'a> Choice<'a> {
    fn new(
        requirements: &'a Requirements,
        Selection { named, groups: flags, .. }: &'a Selection,
    ) -> Self {
        let mut groups = BTreeSet::from_iter(requirements.default_groups.iter().cloned());
        if flags.no_defaults {
            groups.clear();
        }
        for (group, is_on) in requirements.personal.iter().flat_map(Personal::enabled_groups) {
            if *is_on {
                groups.insert(group.clone());
            } else {
                groups.remove(group);
            }
        }
        groups.extend(flags.more.iter().cloned());
        if flags.all {
            groups = requirements.groups();
        }
        Self { requirements, groups, named }
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.requirements.personal.as_ref()?.enabled().get(name).copied()
    }

    fn is_on(&self, name: &str, placement: &Placement) -> bool {
        let is_selected =
            placement.groups.is_empty() || !placement.groups.is_disjoint(&self.groups);
        self.switch(name).unwrap_or(is_selected)
    }

    /// `None` for an entry that is there only because another requires it.
    fn placement(&self, entry: &Locked, lock: &Lock) -> Option<&'a Placement> {
        let source = || Some(&self.requirements.sources.get(entry.included_by.as_ref()?)?.spec);
        let name = entry.name();
        // A person's entry has no say once the project has that skill too.
        if self.requirements.is_personal(name) && !lock.personal.skills.contains(name) {
            return Some(&source()?.placement);
        }
        Some(&self.requirements.spec(name).or_else(source)?.placement)
    }

    /// The entries that are installed. What one requires goes wherever it goes.
    fn deliveries(&self, lock: &Lock) -> BTreeMap<SkillName, Delivery> {
        let declared = lock.entries().filter(|entry| self.placement(entry, lock).is_some());
        let accounted_for = lock.closure(declared.map(|entry| entry.name().clone()));
        let unplaced = Placement::default();
        let mut deliveries = BTreeMap::<_, Delivery>::new();
        for (name, entry) in &lock.skills {
            let placement = match self.placement(entry, lock) {
                Some(placement) => placement,
                // An old lock holds entries that the manifest has dropped since.
                None if !accounted_for.contains(name) => &unplaced,
                None if self.switch(name.as_str()) == Some(true) => &unplaced,
                None => continue,
            };
            if !self.is_on(name.as_str(), placement) && !self.named.contains(name) {
                continue;
            }
            let audience = Audience::of(&placement.hosts);
            for needed in lock.closure([name.clone()]) {
                let Delivery { listed, on_demand, within, is_vendored, .. } =
                    deliveries.entry(needed).or_default();
                within.add(&Audience::of(&placement.within));
                // What a committed entry requires is committed too.
                *is_vendored |= placement.vendor.unwrap_or(self.requirements.vendor);
                if placement.is_on_demand { on_demand } else { listed }.add(&audience);
            }
            deliveries.entry(name.clone()).or_default().keep.clone_from(&placement.keep);
        }
        deliveries
    }

    /// Those of `servers` that are switched on or that an installed skill needs, each with its hosts.
    fn servers(
        &self,
        servers: &Servers,
        deliveries: &BTreeMap<SkillName, Delivery>,
        lock: &Lock,
    ) -> Servers {
        let mut chosen = Servers::default();
        for (name, server) in &servers.0 {
            if self.switch(name.as_str()) == Some(false) {
                continue;
            }
            let mut server = WantedServer {
                audience: Audience::Nobody,
                within: Audience::Nobody,
                ..server.clone()
            };
            for (owner, delivery) in
                server.skills.iter().filter_map(|skill| deliveries.get_key_value(skill))
            {
                let is_its = |name: &&str| {
                    let mut own =
                        lock.get(owner).into_iter().flat_map(|entry| entry.servers().keys());
                    own.any(|own| own.as_str() == *name)
                };
                let short = name.as_str().strip_prefix(&format!("{owner}-"));
                let own = short.filter(|_| !is_its(&name.as_str())).unwrap_or(name.as_str());
                if delivery.off.contains(&Omission::One(PartKind::Mcp, own.to_owned())) {
                    continue;
                }
                server.within.add(&delivery.within);
                server.audience.add(&delivery.listed);
                server.audience.add(&delivery.on_demand);
                // No host loads a plugin that is only on demand, so none starts its servers unasked.
                server.is_plugins &= delivery.listed != Audience::Nobody;
            }
            if let Some(declared) = self.requirements.servers.get(name) {
                let placement = declared.placement();
                // What a skill needs, it has wherever it goes.
                server.within.add(&Audience::of(&placement.within));
                let is_needed = server.audience != Audience::Nobody;
                if self.is_on(name.as_str(), placement) || is_needed && !placement.hosts.is_empty()
                {
                    server.audience = Audience::of(&placement.hosts);
                }
            }
            if server.audience != Audience::Nobody {
                chosen.0.insert(name.clone(), server);
            }
        }
        chosen
    }
}

/// Adds the server for the skills on demand, if there are any. `[mcp]` may define it instead.
fn with_on_demand(
    mut servers: Servers,
    deliveries: &BTreeMap<SkillName, Delivery>,
    scope: Scope,
) -> Result<Servers> {
    let mut audience = Audience::Nobody;
    let mut skills = Vec::new();
    for (name, delivery) in
        deliveries.iter().filter(|(_, delivery)| delivery.on_demand != Audience::Nobody)
    {
        audience.add(&delivery.on_demand);
        skills.push(name.clone());
    }
    if skills.is_empty() {
        return Ok(servers);
    }
    let words = ["serve", "--on-demand"].into_iter().chain((scope == Scope::User).then_some("-g"));
    let server = Server::try_from(ServerTable {
        command: Some("skillpm".to_owned()),
        args: words.map(|word| Template(word.to_owned())).collect(),
        ..ServerTable::default()
    })?;
    let wanted = WantedServer {
        unpinned: server.clone(),
        server,
        skills,
        is_plugins: false,
        is_vendored: false,
        audience,
        within: Audience::Everybody,
        by_host: Default::default(),
    };
    servers.0.entry(ON_DEMAND_SERVER.parse()?).or_insert(wanted);
    Ok(servers)
}
