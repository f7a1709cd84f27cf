//! `skillpm import`.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::cli::args::Global;
use crate::cli::line::Line;
use crate::cli::{Exit, Ui, changes};
use crate::import::{Evidence, Tool};
use crate::model::{CapabilityKind, Difference, Result, count, list};
use crate::ops::install::import::{self, ImportReport, ImportRow};
use crate::ops::{Access, Context};

/// Take over another tool's skills at the versions that they are, and the project's own files
#[derive(clap::Args)]
pub struct Args {
    /// Import only this file of another tool, or this folder of skills
    path: Option<PathBuf>,
    /// Show the plan, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit> {
        let path = self.path.map(|path| global.cwd().map(|cwd| cwd.join(path))).transpose()?;
        let access = if self.dry_run { Access::Read } else { Access::Write };
        run(&global.context(ui)?, path.as_deref(), access, ui)
    }
}

pub(super) fn run(context: &Context, path: Option<&Path>, access: Access, ui: &Ui) -> Result<Exit> {
    let mut import = import::prepare(context, path, access)?;
    if !ui.is_json {
        ui.print(plan(&import.report, ui));
    }
    match &import.change {
        None => ui.status("Nothing to import"),
        Some(change) if access == Access::Read => {
            import.report.change = change.preview();
            ui.status("Nothing was written");
        }
        Some(_) => {
            if ui.asks() {
                ui.insist("Go ahead?", true)?;
            }
            import.carry_out(|change| changes::apply(change, ui))?;
            ui.status(summary(&import.report));
        }
    }
    let report = &import.report;
    let has_own_skills =
        !report.own.is_empty() || report.parts.iter().any(|part| part.contains("/skills/"));
    if report.skills.is_empty() && has_own_skills {
        ui.status(
            "If one of your own is from a repository, name that under `[sources]` and import again",
        );
    }
    ui.report(report, |_| Vec::new());
    report.problems.iter().for_each(|problem| ui.error(problem));
    let exit = changes::problems(&report.change, ui);
    Ok(if report.problems.is_empty() { exit } else { Exit::No })
}

fn summary(ImportReport { skills, plugins, parts, servers, .. }: &ImportReport) -> String {
    let some = |number: usize, noun| (number > 0).then(|| count(number, noun));
    let own = some(parts.len(), "part").map(|parts| format!("{parts} of your own"));
    let taken = [some(skills.len(), "skill"), some(plugins.len(), "plugin"), own];
    match taken.iter().flatten().join(", ") {
        none if none.is_empty() => {
            format!("Imported {}", some(servers.len(), "server").unwrap_or(count(0, "skill")))
        }
        taken => format!("Imported {taken}"),
    }
}

fn plan(report: &ImportReport, ui: &Ui) -> Vec<Line> {
    let servers = report
        .change
        .servers
        .iter()
        .chain(&report.servers)
        .unique_by(|row| &row.name)
        .map(changes::server_line);
    // A host will run a new command, so that is never passed over in silence.
    if ui.is_quiet && !ui.asks() {
        return servers.collect();
    }
    let labelled = |label: &str, items: &[String]| {
        (!items.is_empty()).then(|| Line::new().bold(label).plain(format!(" {}", list(items))))
    };
    let mut lines = Vec::from_iter(labelled("Read:", &report.read));
    lines.extend(
        report.skills.iter().chain(&report.plugins).flat_map(|row| skill_lines(row, report)),
    );
    lines.extend(servers);
    let dirs = Vec::from_iter(report.dirs.iter().map(ToString::to_string));
    let kept = Vec::from_iter(report.kept.iter().map(|row| format!("{} as {}", row.path, row.to)));
    lines.extend(labelled("Hosts:", &[&report.hosts[..], &dirs].concat()));
    if report.vendor {
        lines.push(Line::new().bold("Vendored:").plain(" the skills stay in git"));
    }
    lines.extend(labelled("Kept:", &kept));
    lines.extend(labelled("Your own, now for every host:", &by_folder(&report.parts)));
    lines.extend(labelled("New copies:", &by_folder(&report.installed)));
    lines.extend(labelled("Moved to the trash for a plain copy:", &by_folder(&report.replaced)));
    lines.extend(labelled(
        "Moved to the trash and out of git, as `sync` now writes them:",
        &by_folder(&report.retired),
    ));
    lines.extend(labelled("Rewritten, with the old text in the trash:", &report.rewritten));
    lines.extend(labelled("Switched off for the locked copy:", &report.switched_off));
    lines.extend(labelled("Left as your own:", &report.own));
    if !report.left.is_empty() {
        lines.push(Line::new().bold("Not carried over:"));
    }
    for notice in &report.left {
        let hint = notice.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        lines.push(Line::from(format!("  {}", notice.message)).dim(hint));
    }
    lines
}

/// Paths, of which many in one folder are given as that folder and their number.
fn by_folder(paths: &[String]) -> Vec<String> {
    const MOST: usize = 3;
    let folder_of = |path: &&String| {
        let hidden = path.split('/').position(|part| part.starts_with('.')).unwrap_or(0);
        path.split('/').take(hidden + 2).join("/")
    };
    let folders = paths.iter().sorted().chunk_by(folder_of);
    let shown = |(folder, paths)| match Iterator::cloned::<String>(paths).collect_vec() {
        many if many.len() > MOST => vec![format!("{} in {folder}", many.len())],
        few => few,
    };
    folders.into_iter().flat_map(shown).collect()
}

fn skill_lines(row: &ImportRow, report: &ImportReport) -> Vec<Line> {
    let why = match row.evidence {
        Evidence::Files => "same files",
        Evidence::Commit => "recorded commit",
        Evidence::Hash => "recorded hash",
        Evidence::Closest => "closest version",
        Evidence::None => "newest, since nothing says which it was",
    };
    let patch = row.patch.as_ref().map(|path| format!(", and {path}")).unwrap_or_default();
    let head = Line::from(" ").sign(Difference::Added).bold(&row.name);
    let within = if row.within.is_empty() {
        String::new()
    } else {
        format!(" within {}", list(&row.within))
    };
    let head = head
        .plain(format!(" {} from {}{within}", row.version, row.source))
        .dim(format!(" ({why}{patch})"));
    let mut lines = vec![head];
    for file in &row.files {
        lines.push(Line::from("     ").sign(file.change).plain(&file.path));
    }
    if !row.left_out.is_empty() {
        let files = format!("with what the other tool left out: {}", list(&row.left_out));
        lines.push(Line::from("     ").dim(files));
    }
    if !row.reformatted.is_empty() {
        let files = format!("with its author's formatting: {}", list(&row.reformatted));
        lines.push(Line::from("     ").dim(files));
    }
    let change = report.change.skills.iter().find(|change| change.name == row.name);
    for capability in change.iter().flat_map(|change| &change.capabilities) {
        let is_plugins_server =
            capability.kind == CapabilityKind::Mcp && row.tool == Some(Tool::Claude);
        if capability.kind.runs_unasked() || is_plugins_server {
            lines.push(changes::capability_line("     ", capability));
        }
    }
    lines
}
