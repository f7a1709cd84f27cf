//! Whether the servers are in the hosts' files, can come by their variables, and answer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{DoctorReport, Patient};
use crate::agent::probe::{self, Answer};
use crate::host::Launch;
use crate::model::{Error, Kind, Notice, Result, Server, ServerName, VarName, count, list};
use crate::ops::agent::exec::Start;
use crate::ops::change::warnings;
use crate::package::WantedServer;
use crate::plugin::Parts;
use crate::project::Scope;
use crate::sync::Plan;
use crate::sys::{env, parallel};

/// The servers of plugins whose program or script is not in the plugin, such as one that must be built.
fn missing_files(plan: &Plan) -> Vec<Notice> {
    let mut notices = Vec::new();
    for package in
        plan.survey.packages.values().filter(|package| package.entry.id.kind == Kind::Plugin)
    {
        let Some(files) = &package.files else { continue };
        let faults = Parts::read(files).map(|parts| parts.missing_files(files)).unwrap_or_default();
        notices.extend(
            faults.iter().map(|fault| Notice::new(format!("`{}`: {fault}", package.name()))),
        );
    }
    notices
}

impl Patient<'_> {
    pub(super) fn check_servers(&self, plan: &Plan, report: &mut DoctorReport) {
        let (project, layout) = (self.workspace.project(), &self.workspace.layout);
        let behind = plan.configs.iter().filter(|config| config.writes());
        let behind = Vec::from_iter(behind.map(|config| format!("`{}`", config.file.name)));
        let stale = (!behind.is_empty()).then(|| {
            Notice::new(format!("not as the lock says: {}", list(&behind)))
                .hint("run `skillpm sync`")
        });
        let undefined = warnings::undefined_servers(&self.status.lock, &self.servers, layout);
        let mut doubts = Vec::from_iter(plan.configs.iter().flat_map(warnings::about_config));
        doubts.extend(missing_files(plan));
        doubts.extend(self.floating());
        let any = self.servers.0.len();
        if any > 0 {
            doubts.extend(layout.without_servers(project.scope));
        }
        let configs = plan.survey.goal.configs.iter();
        let with_servers = configs
            .filter(|(_, config)| config.entries.values().any(|entry| entry.server.is_some()));
        let loads_whole = layout.hosts.iter().any(|host| host.loads_whole_plugins(project.scope));
        let in_plugins = loads_whole && self.servers.0.values().any(|server| server.is_plugins);
        let places = with_servers.map(|(file, _)| file.name.as_str());
        let places = list(in_plugins.then_some("whole plugins").into_iter().chain(places));
        let fine = (any > 0).then(|| format!("{} in {places}", count(any, "server")));
        report.add("servers", stale.into_iter().chain(undefined).collect(), doubts, fine);
    }

    /// The server as its entries start it.
    pub(super) fn as_started(&self, wanted: &WantedServer) -> Server {
        let stands_alone = wanted.is_vendored || self.workspace.layout.launch == Launch::Plain;
        if stands_alone { wanted.server.standing_alone() } else { wanted.server.clone() }
    }

    /// The servers whose runners choose what their packages depend on.
    fn floating(&self) -> Vec<Notice> {
        let notice = |(name, wanted): (&ServerName, &WantedServer)| {
            let set =
                wanted.server.runner().filter(|_| self.as_started(wanted).tree().is_none())?.set;
            let hint = match wanted.server.tree() {
                None => "lock it with `skillpm lock`",
                Some(_) if wanted.is_vendored => "a vendored entry has to start without skillpm",
                Some(_) => "with `dotenv = false`, its entry has to start without skillpm",
            };
            Some(
                Notice::new(format!("the server `{name}` runs {set} with dependencies that float"))
                    .hint(hint),
            )
        };
        self.servers.0.iter().filter_map(notice).collect()
    }

    /// Variables that only `.env` has, and that some host will not bring to a server.
    pub(super) fn stranded_variables(&self) -> Vec<Notice> {
        let (project, layout) = (self.workspace.project(), &self.workspace.layout);
        let is_only_in_file = |name: &VarName| {
            self.variables.in_file(name).is_some() && env::var(name.as_str()).is_none()
        };
        let servers = || self.servers.0.values().map(|wanted| &wanted.server);
        let used =
            BTreeSet::from_iter(servers().flat_map(Server::variables).filter(is_only_in_file));
        let mut notices = Vec::new();
        for host in &layout.hosts {
            let loads_whole = host.loads_whole_plugins(project.scope);
            let names = self.servers.0.values().flat_map(|it| {
                let launch =
                    if it.is_plugins && loads_whole { Launch::Plain } else { layout.launch };
                host.needs_exported(&it.server, project.scope, launch)
            });
            let names = BTreeSet::from_iter(names.filter(is_only_in_file));
            if !names.is_empty() {
                let notice =
                    Notice::new(format!("{} cannot read {} from `.env`", host.name, list(&names)));
                notices
                    .push(notice.hint(format!("start it with `skillpm exec -- {}`", host.program)));
            }
            for name in &used {
                if project.scope == Scope::Project
                    && let Some(value) = self.variables.in_file(name)
                    && let Some((why, fix)) = (host.loses)(&project.root, name, value)
                {
                    let lost = format!("{} may not pass on `{name}`: {why}", host.name);
                    notices.push(Notice::new(lost).hint(fix));
                }
            }
        }
        notices
    }

    pub(super) fn probe(&self, limit: Duration, report: &mut DoctorReport) {
        let ask = |(name, server): &(&ServerName, Server)| {
            let _task = crate::model::Task::start(
                &*self.workspace.context.progress,
                format!("Probing {name}"),
            );
            self.handshake(server, limit)
        };
        let servers = Vec::from_iter(
            self.servers.0.iter().map(|(name, wanted)| (name, self.as_started(wanted))),
        );
        for ((name, server), outcome) in servers.iter().zip(parallel::map(&servers, ask)) {
            let secrets = Vec::from_iter(
                server.variables().iter().filter_map(|name| self.variables.get(name)),
            );
            let hide = |text: &String| {
                secrets.iter().fold(text.clone(), |text, secret| secret.hide_in(&text))
            };
            match outcome.map_err(|error| error.context(format!("`{name}`")).notice().clone()) {
                Ok(said) => report.add(
                    "probe",
                    Vec::new(),
                    Vec::new(),
                    Some(hide(&format!("`{name}` {said}"))),
                ),
                Err(Notice { message, details, hint }) => {
                    let notice = Notice {
                        message: hide(&message),
                        details: details.iter().map(hide).collect(),
                        hint,
                    };
                    report.add("probe", vec![notice], Vec::new(), None);
                }
            }
        }
    }

    fn handshake(&self, server: &Server, limit: Duration) -> Result<String> {
        let context = &self.workspace.context;
        let server = &server.with_defaults(|name, _| !self.variables.is_set(name));
        let answer = if let Server::Http { url, headers, transport, .. } = server {
            let unset =
                || Error::new("it needs a variable that is not set").hint("add it to `.env`");
            let mut filled = BTreeMap::new();
            for (name, value) in headers {
                filled.insert(name.clone(), self.variables.fill(value).ok_or_else(unset)?);
            }
            self.workspace.sources.setting.require_network("it")?;
            probe::http(&self.variables.fill(url).ok_or_else(unset)?, &filled, *transport, limit)?
        } else {
            let start = Start::of(server).ok_or_else(|| Error::new("it has no command"))?;
            let mut command = start.launcher(context, &self.variables)?;
            if context.project.scope == Scope::Project && start.cwd.is_none() {
                command.current_dir(&context.project.root);
            }
            probe::stdio(command, limit)?
        };
        Ok(match answer {
            Answer::Handshake(about) => format!("answered as {about}"),
            Answer::SignIn => "is there, and wants you to sign in through your host".to_owned(),
        })
    }
}
