//! Whether the servers are in the hosts' files, can come by their variables, and answer.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{DoctorReport, Patient};
use crate::agent::probe;
use crate::model::{Error, Notice, Result, Server, ServerName, Template, count, list};
use crate::ops::agent::exec;
use crate::ops::change::warnings;
use crate::project::Scope;
use crate::sync::Plan;
use crate::sys::{env, parallel};

impl Patient<'_> {
    pub(super) fn check_servers(&self, plan: &Plan, report: &mut DoctorReport) {
        let (project, layout) = (self.workspace.project(), &self.workspace.layout);
        let behind =
            plan.configs.iter().filter(|config| config.steps.iter().any(|step| step.writes()));
        let behind = Vec::from_iter(behind.map(|config| format!("`{}`", config.file.name)));
        let stale = (!behind.is_empty()).then(|| {
            Notice::new(format!("not as the lock says: {}", list(&behind)))
                .hint("run `skillpm sync`")
        });
        let undefined = warnings::undefined_servers(&self.status.lock, &self.servers, layout);
        let mut doubts = Vec::from_iter(plan.configs.iter().flat_map(warnings::about_config));
        let any = self.servers.0.len();
        if any > 0 {
            doubts.extend(layout.without_servers(project.scope));
        }
        let fine = (any > 0).then(|| {
            format!(
                "{} in {}",
                count(any, "server"),
                list(layout.configs.iter().map(|it| &it.name))
            )
        });
        report.add("servers", stale.into_iter().chain(undefined).collect(), doubts, fine);
    }

    /// A server whose entry runs skillpm, in some host's file.
    pub(super) fn launched_server(&self) -> Option<&ServerName> {
        let runs_skillpm = |name: &ServerName, server: &Server| {
            let entries = self.workspace.layout.configs.iter().filter_map(|file| {
                file.dialect.entry(name, server, self.workspace.layout.launch).ok()
            });
            entries.into_iter().any(|it| {
                it["command"] == "skillpm"
                    || it["command"][0] == "skillpm"
                    || it.get("headersHelper").is_some()
            })
        };
        self.servers
            .0
            .iter()
            .find(|(name, wanted)| runs_skillpm(name, &wanted.server))
            .map(|(name, _)| name)
    }

    /// Variables that only `.env` has, for hosts that have no way to get them from there.
    pub(super) fn stranded_variables(&self) -> Vec<Notice> {
        let project = self.workspace.project();
        let stranded = |host: &&crate::host::Host| {
            let names = self.servers.0.values().flat_map(|wanted| {
                host.needs_exported(&wanted.server, project.scope, self.workspace.layout.launch)
            });
            let names = BTreeSet::from_iter(names.filter(|name| {
                self.variables.in_file(name).is_some() && env::var(name.as_str()).is_none()
            }));
            let start = format!("`skillpm exec -- {}`", host.program);
            let notice =
                Notice::new(format!("{} cannot read {} from `.env`", host.name, list(&names)));
            (!names.is_empty()).then(|| notice.hint(format!("start it with {start}")))
        };
        self.workspace.layout.hosts.iter().filter_map(stranded).collect()
    }

    pub(super) fn probe(&self, limit: Duration, report: &mut DoctorReport) {
        let ask = |(name, server): (&ServerName, &Server)| {
            let _task = crate::model::Task::start(
                &*self.workspace.context.progress,
                format!("Probing {name}"),
            );
            self.handshake(server, limit)
        };
        let servers =
            Vec::from_iter(self.servers.0.iter().map(|(name, wanted)| (name, &wanted.server)));
        for ((name, server), outcome) in servers.iter().zip(parallel::map(servers.clone(), ask)) {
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
        let about = match server {
            Server::Stdio { command, args, env } => {
                let args = Vec::from_iter(args.iter().map(|arg| arg.0.clone().into()));
                let mut command =
                    exec::launcher(context, &self.variables, env, command.as_ref(), &args);
                if context.project.scope == Scope::Project {
                    command.current_dir(&context.project.root);
                }
                Some(probe::stdio(command, limit)?)
            }
            Server::Http { url, headers } => {
                let unset =
                    |_| Error::new("it needs a variable that is not set").hint("add it to `.env`");
                let fill =
                    |template: &Template| self.variables.fill(template).ok_or(()).map_err(unset);
                let headers = headers
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), fill(value)?)))
                    .collect::<Result<_>>()?;
                self.workspace.sources.setting.require_network("it")?;
                probe::streamable_http(&fill(url)?, &headers, limit)?
            }
        };
        Ok(about
            .map_or("is there, and wants you to sign in through your host".to_owned(), |about| {
                format!("answered as {about}")
            }))
    }
}
