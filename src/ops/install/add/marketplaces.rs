//! `add --plugin NAME@MARKETPLACE`: finding the source that a marketplace's name stands for.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::{AddOptions, Place};
use crate::model::{Error, Kind, Range, Result, list, shell_word};
use crate::ops::Workspace;
use crate::plugin::known;
use crate::requirements::NamedSource;
use crate::skill::marketplace::parse_object;
use crate::sys::{parallel, text};

const SETTINGS: [&str; 2] = [".claude/settings.local.json", ".claude/settings.json"];

/// What follows `@` is a marketplace's name if it is no range, as in `kit@shop`.
pub fn is_name(suffix: &Range) -> bool {
    suffix.to_string().starts_with(char::is_alphabetic) && suffix.requirement().is_err()
}

/// Where to look, if the command names a plugin and its marketplace in place of a source.
pub fn place(workspace: &Workspace, options: &AddOptions) -> Result<Option<Place>> {
    let Some((plugin, market)) = options.source.split_once('@') else { return Ok(None) };
    let is_address = options.source.contains(['/', '\\', ':']) || plugin.starts_with(['.', '~']);
    let names_one = market != "latest" && market.parse().is_ok_and(|suffix| is_name(&suffix));
    let mut sources = workspace.requirements.sources.values();
    let may_be_a_tag =
        options.kind != Kind::Plugin && sources.any(|source| source.spec.location.is_package());
    if is_address || !names_one || may_be_a_tag {
        return Ok(None);
    }
    if options.kind != Kind::Plugin {
        let command = format!("skillpm add --plugin {}", shell_word(&options.source));
        return Err(Error::new(format!("`{market}` is not a version"))
            .hint(format!("for a marketplace's plugin, run `{command}`")));
    }
    let root = &workspace.project().root;
    let find = || {
        let Some(source) = source_of(workspace, market)? else { return Ok(None) };
        Place::of(workspace, &source, options.selector.clone(), root).map(Some)
    };
    let found = find().map_err(|why: Error| why.context(format!("`{}`", options.source)))?;
    let mut place = found.ok_or_else(|| {
        Error::missing(format!(
            "neither this project nor Claude Code knows a marketplace `{market}`"
        ))
        .hint(format!(
            "name its repository: `skillpm add --plugin OWNER/REPO {}`",
            shell_word(plugin)
        ))
    })?;
    place.skills.push((plugin.to_owned(), None));
    Ok(Some(place))
}

/// A marketplace may call itself anything, so its own word counts last.
fn source_of(workspace: &Workspace, market: &str) -> Result<Option<String>> {
    if workspace.requirements.sources.keys().any(|name| name.as_str() == market) {
        return Ok(Some(market.to_owned()));
    }
    let root = &workspace.project().root;
    let mut settings = Vec::new();
    for file in SETTINGS {
        if let Some(text) = text::read(&root.join(file))? {
            settings.push(Value::Object(parse_object(file, text.content.as_bytes())?));
        }
    }
    known::source_of(market, &settings, root)?
        .map_or_else(|| by_its_own_name(workspace, market), |source| Ok(Some(source)))
}

/// The source, among those of the project and of its plugins, whose marketplace is called `market`.
fn by_its_own_name(workspace: &Workspace, market: &str) -> Result<Option<String>> {
    let requirements = &workspace.requirements;
    let plugins = requirements.skills.values().filter(|spec| spec.kind == Kind::Plugin);
    let mut places: BTreeMap<_, _> =
        plugins.map(|spec| (&spec.location, (spec.location.to_string(), &spec.request))).collect();
    // The catalog that every project starts with is no marketplace.
    let catalog = NamedSource::catalog()?.spec.location;
    for (name, source) in &requirements.sources {
        if source.spec.location != catalog {
            places.insert(&source.spec.location, (name.to_string(), &source.spec.request));
        }
    }
    let places = places.into_iter().collect_vec();
    let names = parallel::map(&places, |(location, (_, request))| {
        let source = workspace.sources.get(location)?;
        let within = request.within.clone().unwrap_or_default();
        let search = source.search(&source.browse(request)?, &within)?;
        Ok::<_, Error>(search.marketplace()?.name.clone())
    });
    let mut fitting = Vec::new();
    for ((location, (spelling, _)), name) in places.into_iter().zip(names) {
        match name {
            Ok(name) => fitting.extend((name.as_deref() == Some(market)).then_some(spelling)),
            Err(why) => workspace.warn(why.context(location).into_notice()),
        }
    }
    if fitting.len() > 1 {
        return Err(Error::new(format!("several sources have that name: {}", list(&fitting)))
            .hint("name the one you mean: `skillpm add --plugin SOURCE NAME`"));
    }
    Ok(fitting.pop())
}
