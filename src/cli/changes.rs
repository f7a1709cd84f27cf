//! What the commands that change a project share: their questions, and the list of what changed.

use super::line::Line;
use super::ui::Detail;
use super::{Exit, Ui, capabilities};
use crate::audit::Finding;
use crate::model::secrets::{Secrets, redact};
use crate::model::{
    CapabilityChange, CapabilityKind, Difference, Kind, Notice, Result, count, list,
};
use crate::ops::baselines::BaselineRow;
use crate::ops::change::refusal;
use crate::ops::change::report::{ChangeReport, Outcome, PackageRow, ServerRow, SkillRow};
use crate::ops::{Change, Concerns, Question, Workspace, tally};
use crate::project::MANIFEST;
use crate::sync::Force;

pub const UPGRADED: &str =
    "The lock moves to format 3, which everyone who syncs needs this release to read";

pub fn force(is_given: bool) -> Force {
    if is_given { Force::Trash } else { Force::Leave }
}

pub fn secrets(are_allowed: bool) -> Secrets {
    if are_allowed { Secrets::Allow } else { Secrets::Refuse }
}

/// Shows what is serious in the skills that are coming in. Not even `--quiet` hides that.
pub fn show_concerns(change: &Change, ui: &Ui) -> Result<Concerns> {
    let concerns = change.workspace.concerns(&change.resolution, Finding::is_serious)?;
    for (name, findings) in &concerns {
        let message = format!("`{name}` has {}", count(findings.len(), "serious finding"));
        ui.alert(&Notice::new(message).details(findings.iter().map(ToString::to_string)));
    }
    Ok(concerns)
}

/// On a terminal, asks before installing a serious finding, or giving a host a command that it has
/// not run before.
pub fn approve(change: &Change, ui: &Ui) -> Result<Concerns> {
    let concerns = show_concerns(change, ui)?;
    if !ui.asks() {
        return consent(concerns, ui);
    }
    let report = change.planned();
    let servers = report.servers.iter().filter(|row| row.change != Difference::Removed);
    let lines = Vec::from_iter(servers.map(server_line).chain(started_by_plugins(&report)));
    if !lines.is_empty() {
        ui.show(
            [Line::from("Your agents will start or call:")]
                .into_iter()
                .chain(lines.iter().cloned()),
        );
    }
    if !lines.is_empty() || !concerns.is_empty() {
        ui.insist("Go ahead?", concerns.is_empty())?;
    }
    Ok(concerns)
}

/// Where nobody can be asked, the answer is the one that Enter gives.
fn consent(concerns: Concerns, ui: &Ui) -> Result<Concerns> {
    if concerns.is_empty() || ui.goes_ahead {
        return Ok(concerns);
    }
    if ui.asks() {
        return ui.insist("Go ahead?", false).map(|()| concerns);
    }
    Err(refusal(&concerns, !ui.is_json)
        .hint("if you have read that and trust it, run the command again with `--yes`"))
}

/// The new hooks and servers of plugins. A host that loads a plugin whole has no entry to show them by.
fn started_by_plugins(report: &ChangeReport) -> Vec<Line> {
    let is_started = |(row, capability): &(&SkillRow, &CapabilityChange)| {
        let is_plugins = row.kind == Kind::Plugin || capability.what.starts_with("plugin: ");
        is_plugins
            && capability.change != Difference::Removed
            && (capability.kind.runs_unasked() || capability.kind == CapabilityKind::Mcp)
    };
    let all = report.skills.iter().flat_map(|row| std::iter::repeat(row).zip(&row.capabilities));
    capabilities::lines(" ", all.filter(is_started).map(|(_, capability)| capability), Detail::Full)
}

/// Applies a change, unless it pins something with a serious finding that the user does not accept.
pub fn apply(change: &mut Change, ui: &Ui) -> Result<ChangeReport> {
    let concerns = consent(show_concerns(change, ui)?, ui)?;
    apply_approved(change, concerns, ui)
}

/// Settles on a terminal what is in the way in the hosts' files, and applies the change.
pub fn apply_approved(change: &mut Change, concerns: Concerns, ui: &Ui) -> Result<ChangeReport> {
    for question in if ui.asks() { change.questions() } else { Vec::new() } {
        let is_accepted = match &question {
            Question::Replace { file, server, theirs, ours } => {
                let head = format!("`{file}` has a server `{server}` of your own:");
                ui.show(
                    [
                        head,
                        redact(&format!("  yours      {theirs}")),
                        redact(&format!("  skillpm's  {ours}")),
                    ]
                    .map(|text| Line::from(text).exact()),
                );
                ui.confirm("Replace yours? A copy of the file goes to the trash.", false)?
            }
            Question::MoveSecrets { file, server, secrets } => {
                let names = list(secrets.keys());
                ui.confirm(
                    &format!(
                        "`{server}` in `{file}` holds the value of {names}. Move it to `.env`?"
                    ),
                    true,
                )?
            }
        };
        if is_accepted {
            change.accept(&question)?;
        }
    }
    for (folder, files) in if ui.is_quiet { Vec::new() } else { change.overwrites() } {
        let files = files.iter().map(|file| Line::from("  ").sign(file.change).plain(&file.path));
        ui.show([Line::from(format!("Replacing `{folder}`:"))].into_iter().chain(files));
    }
    change.is_approved = true;
    Ok(change.apply()?.with(concerns))
}

/// Says whom a manifest is for, if the command had to make one and so had to guess.
pub fn introduce(change: &Change, ui: &Ui) {
    if change.workspace.is_new() {
        let Workspace { requirements, layout, .. } = &change.workspace;
        let folders = list(layout.folders.iter().map(|folder| format!("`{}`", folder.name)));
        ui.status(format!(
            "Wrote {MANIFEST} for {}, with skills in {folders}",
            list(&*requirements.hosts)
        ));
        ui.status("For other agents, change its `hosts` and sync");
    }
}

/// Prints the report, and then whatever could not be brought into line.
pub fn conclude(report: &ChangeReport, ui: &Ui) -> Exit {
    let total =
        tally(report.skills.iter().filter(|row| {
            row.change != Outcome::Removed || !row.pin_changed && row.source.is_some()
        }));
    if report.lock_changed {
        let time = match ui.started.get().elapsed() {
            time if time.as_secs() == 0 => format!("{}ms", time.as_millis()),
            time => format!("{:.2}s", time.as_secs_f64()),
        };
        ui.status(format!("Resolved {total} in {time}"));
    }
    if report.lock_upgraded {
        ui.status(UPGRADED);
    }
    // A host will run a new command, so that is never passed over in silence.
    let is_new = |row: &&ServerRow| row.change != Difference::Removed;
    ui.report(report, |report| match ui.is_quiet {
        true => report
            .servers
            .iter()
            .filter(is_new)
            .map(server_line)
            .chain(started_by_plugins(report))
            .collect(),
        false => lines(report, ui.detail),
    });
    if !report.changes_anything() && report.problems.is_empty() && !report.holds_anything() {
        let verb = if report.applied { "Edited" } else { "Would edit" };
        ui.status(match report.edited {
            Some(file) => format!("{verb} {file}, which changes nothing in {total}"),
            None => format!("Nothing to change in {total}"),
        });
    } else if !report.applied && report.changes_anything() {
        ui.status("Nothing was written");
    }
    problems(report, ui)
}

pub fn problems(report: &ChangeReport, ui: &Ui) -> Exit {
    report.problems.iter().for_each(|problem| ui.error(problem));
    Exit::no_if(!report.problems.is_empty())
}

pub fn lines(report: &ChangeReport, detail: Detail) -> Vec<Line> {
    let (mut lines, mut servers) = (
        Vec::from_iter(report.baselines.iter().map(baseline_line)),
        Vec::from_iter(&report.servers),
    );
    for row in report.changed_skills() {
        let is_its_own = |server: &mut &ServerRow| {
            row.change == Outcome::Added
                && row.kind == Kind::Skill
                && server.change == Difference::Added
                && row.capabilities.iter().any(|it| {
                    it.kind == CapabilityKind::Mcp
                        && it.what.starts_with(&format!("{}: ", server.name))
                })
        };
        let own = Vec::from_iter(
            servers.extract_if(.., is_its_own).filter_map(|server| server.command.clone()),
        );
        // Once a new skill is installed, `info` has the rest. A dry run is where it is judged.
        let is_on_trial = !report.applied && row.pin_changed;
        let is_shown = |kind: CapabilityKind| match kind {
            CapabilityKind::Mcp => own.is_empty(),
            _ if detail == Detail::Full || kind.runs_unasked() => true,
            _ => row.change != Outcome::Added || is_on_trial,
        };
        lines.extend(skill_lines(row, &own, detail, is_shown));
        // A new plugin's own lines have its servers, which these would repeat.
        let is_its_piece = |server: &&ServerRow| {
            server.change == Difference::Added && server.skills == [row.name.clone()]
        };
        let pieces = servers.iter().copied().filter(is_its_piece).count();
        let is_new_plugin = row.kind == Kind::Plugin && row.change == Outcome::Added;
        let lists_servers = row.capabilities.iter().any(|can| can.kind == CapabilityKind::Mcp);
        if is_new_plugin && lists_servers && pieces > 1 && detail != Detail::Full {
            servers.retain(|server| !is_its_piece(server));
            let text = format!("{} in the hosts' files", count(pieces, "server"));
            lines.push(Line::from("     ").sign(Difference::Added).plain(text));
        }
    }
    lines.extend(report.packages.iter().filter(|row| row.is_news()).map(package_line));
    lines.extend(servers.into_iter().map(server_line));
    if lines.is_empty() {
        lines.extend(
            report
                .settings_files
                .iter()
                .chain(&report.ignore_files)
                .map(|file| Line::from(" ").sign(Difference::Changed).plain(file)),
        );
    }
    lines.extend(report.trashed.iter().map(|row| {
        Line::new().dim(format!("The old `{}` is in the trash, at `{}`", row.path, row.to))
    }));
    if report.holds_anything() {
        lines.push(Line::new().bold("Held back for review:"));
        lines.extend(report.held_baselines.iter().map(baseline_line));
        lines.extend(report.held.iter().flat_map(|row| skill_lines(row, &[], detail, |_| true)));
        lines.extend(report.held_packages.iter().map(package_line));
    }
    lines
}

fn skill_lines(
    row: &SkillRow,
    servers: &[String],
    detail: Detail,
    is_shown: impl Fn(CapabilityKind) -> bool,
) -> Vec<Line> {
    let sign = match row.change {
        Outcome::Added => Difference::Added,
        Outcome::Removed => Difference::Removed,
        _ => Difference::Changed,
    };
    let version =
        row.from.as_ref().map_or(row.version.clone(), |from| format!("{from} -> {}", row.version));
    let mut head = Line::from(" ").sign(sign).bold(&row.name).plain(format!(" {version}"));
    if row.kind == Kind::Plugin && row.change == Outcome::Added {
        head = head.dim(if row.provides.is_empty() {
            " (plugin)".to_owned()
        } else {
            format!(" (plugin: {})", row.provides)
        });
    }
    for server in servers {
        head = head.plain(format!(" (mcp: {server})")).exact();
    }
    let is_only_on_disk = row.from.is_none() && sign != Difference::Added && !row.pin_changed;
    let note = row.note.clone().or(is_only_on_disk.then(|| detail.list(3, &row.paths)));
    head = note.into_iter().fold(head, |head, note| head.dim(format!(" ({note})")));
    let shown = row.capabilities.iter().filter(|capability| is_shown(capability.kind));
    let parts = row.parts.iter().map(|(change, kind, names)| {
        let plural = if names.len() > 1 { "s" } else { "" };
        Line::from("     ").sign(*change).plain(format!("{kind}{plural} {}", detail.list(8, names)))
    });
    [head].into_iter().chain(capabilities::lines("     ", shown, detail)).chain(parts).collect()
}

pub fn capability_line(indent: &str, capability: &CapabilityChange) -> Line {
    let phrases = capabilities::phrases(capability.kind, &capability.what).join("; ");
    Line::from(indent)
        .exact()
        .sign(capability.change)
        .plain(format!("{} {phrases}", capability.kind))
}

pub fn server_line(row: &ServerRow) -> Line {
    let line = Line::from(" ").exact().sign(row.change).plain("mcp ").bold(&row.name);
    match &row.command {
        Some(command) if row.change != Difference::Removed => line.plain(format!(": {command}")),
        _ if row.files.is_empty() => line,
        _ => line.dim(format!(" ({})", list(&row.files))),
    }
}

pub fn baseline_line(row: &BaselineRow) -> Line {
    let line = Line::from(" ").sign(row.change).plain("baseline ").bold(&row.name);
    match &row.from {
        Some(from) => line
            .plain(format!(" {from} -> {}", row.version))
            .dim(format!(" ({})", list(&row.parts))),
        None => line.plain(format!(" {}", row.version)),
    }
}

pub(super) fn package_line(row: &PackageRow) -> Line {
    let (change, versions) = match (&row.from, &row.version) {
        (Some(from), Some(to)) => (Difference::Changed, format!("{from} -> {to}")),
        (Some(from), None) => (Difference::Removed, from.clone()),
        (None, to) => (Difference::Added, to.clone().unwrap_or_default()),
    };
    Line::from(" ").sign(change).bold(&row.name).plain(format!(" {versions}{}", row.remark()))
}
