//! Putting claims and copies together: which skills are recognised, and at which release.

use std::collections::{BTreeMap, BTreeSet};

use super::history::Hunt;
use super::tools::gh;
use super::{Claims, Copy, Evidence, Match, Members, Origin, Place, Tool, Wanted, local};
use crate::model::{Error, Location, Notice, Request, Result, Selector, SkillName};
use crate::project::Project;
use crate::requirements::{DEFAULT_SOURCE, Requirements};
use crate::skill::Files;
use crate::source::{Query, Sources};
use crate::sys::parallel;

/// A skill whose source and release are known.
pub struct Recognised {
    pub name: SkillName,
    /// `None` if it was recognised by its content alone.
    pub tool: Option<Tool>,
    pub location: Location,
    /// What the manifest is to ask for.
    pub request: Request,
    pub found: Match,
    pub copies: Vec<Copy>,
    pub members: Members,
}

#[derive(Default)]
pub struct Survey {
    pub recognised: Vec<Recognised>,
    /// The copies that stay the user's, mostly because they have no known origin.
    pub own: Vec<Copy>,
    /// Skills that have an origin, or may have, and could not be matched with it.
    pub problems: Vec<Notice>,
}

/// A skill to look for.
struct Lead {
    key: SkillName,
    /// The name of its folder.
    name: String,
    copies: Vec<Copy>,
    members: Members,
    /// Where a tool says that it is from.
    claim: Option<(Tool, Result<Origin>)>,
    /// Sources that may have a skill of that name, likeliest first.
    catalogs: Vec<(Option<Tool>, Origin)>,
}

impl Survey {
    /// `is_managed` tells the skills that skillpm has already.
    pub fn of(
        project: &Project,
        requirements: &Requirements,
        sources: &Sources,
        claims: &mut Claims,
        copies: Vec<Copy>,
        is_managed: impl Fn(&SkillName) -> bool,
    ) -> Self {
        let (mut survey, mut leads, mut keys) = (Self::default(), Vec::new(), BTreeSet::new());
        let remotes = local::Remotes::of(project);
        for (name, mut copies) in by_name(copies, claims, project) {
            let mut claim = claims.skills.get(&name).map(|it| (it.tool, it.origin.clone()));
            let key = match name.parse().ok().or_else(|| SkillName::slug(&name)) {
                Some(key) if is_managed(&key) => continue,
                Some(key) if keys.insert(key.clone()) => key,
                _ if claim.is_some() => {
                    survey.fail(&name, Error::new("no free key can be made of its name"));
                    continue;
                }
                _ => {
                    survey.own.extend(copies);
                    continue;
                }
            };
            if let Some((_, Ok(origin))) = &mut claim {
                remotes.localise(origin);
                if local::is_the_project(&key, origin, project) {
                    claims.leave(format!("`{name}`, which is this project itself"));
                    survey.own.extend(copies);
                    continue;
                }
                local::drop_source(&mut copies, origin, project);
            }
            let catalogs = catalogs(requirements, claims, &copies, claim.is_some());
            let mut members =
                claims.skills.get(&name).map(|claim| claim.members.clone()).unwrap_or_default();
            members.0.extend(copies.iter().map(|copy| copy.member.clone()));
            leads.push(Lead { key, name, copies, members, claim, catalogs });
        }

        fetch_ahead(&leads, sources);
        let outcomes = parallel::map(&leads, |lead| lead.follow(project, sources));
        for (lead, outcome) in leads.into_iter().zip(outcomes) {
            match outcome {
                Ok(Some(recognised)) => survey.recognised.push(recognised),
                Ok(None) => survey.own.extend(lead.copies),
                Err(why) => survey.fail(&lead.name, why),
            }
        }
        survey.pass_over_nested(project, claims);
        survey
    }

    pub fn fail(&mut self, name: &str, why: Error) {
        self.problems.push(why.context(format!("could not import `{name}`")).into_notice());
    }

    /// A skill's copy is replaced whole at each update, so nothing in it can be another's source.
    fn pass_over_nested(&mut self, project: &Project, claims: &mut Claims) {
        let mut fetched = BTreeMap::new();
        for skill in self.recognised.iter().filter(|skill| !skill.location.is_path()) {
            fetched.extend(skill.copies.iter().map(|copy| (copy.path.clone(), skill.name.clone())));
        }
        for skill in std::mem::take(&mut self.recognised) {
            let source = local::folder_of(&skill.location, project);
            let source = source.map(|it| it.join(skill.found.subdir.as_path())).unwrap_or_default();
            match source.ancestors().find_map(|folder| fetched.get(folder)) {
                Some(outer) => {
                    claims
                        .leave(format!("`{}`, which is a part of the skill `{outer}`", skill.name));
                    self.own.extend(skill.copies);
                }
                None => self.recognised.push(skill),
            }
        }
    }
}

/// Every name that a folder or a claim has, with its copies. gh's claims are read on the way.
fn by_name(
    copies: Vec<Copy>,
    claims: &mut Claims,
    project: &Project,
) -> BTreeMap<String, Vec<Copy>> {
    let mut by_name = BTreeMap::<String, Vec<Copy>>::new();
    for copy in copies {
        match local::document_in(&copy.path).and_then(|it| gh::origin(&it, &project.root)) {
            Some(origin) => {
                claims.member = copy.member.clone();
                claims.claim(&copy.name, Tool::Gh, origin);
            }
            // Only gh installs under a namespace; anything else there is someone's own order.
            None if copy.is_nested() => continue,
            None => {}
        }
        by_name.entry(copy.name.clone()).or_default().push(copy);
    }
    for name in claims.skills.keys() {
        by_name.entry(name.clone()).or_default();
    }
    by_name
}

/// The sources that a skill may be from, if no tool says where it is from or that leads nowhere.
fn catalogs(
    requirements: &Requirements,
    claims: &Claims,
    copies: &[Copy],
    is_claimed: bool,
) -> Vec<(Option<Tool>, Origin)> {
    let mut catalogs = Vec::new();
    if !is_claimed {
        // A link leads to something that its owner keeps elsewhere.
        if copies.iter().all(|copy| copy.path.is_symlink()) {
            return catalogs;
        }
        catalogs.extend(claims.catalogs.iter().map(|(tool, origin)| (Some(*tool), origin.clone())));
    }
    // Opensquad fills only `skills/`, so no other folder is a reason to ask its repository.
    let may_be_opensquads = !is_claimed && copies.iter().any(|copy| copy.folder.name == "skills");
    for (name, source) in &requirements.sources {
        let (location, request) = (&source.spec.location, &source.spec.request);
        if name.as_str() == DEFAULT_SOURCE && !may_be_opensquads
            || requirements.policy.admit(location).is_err()
        {
            continue;
        }
        let wanted = match &request.selector {
            Some(Selector::Tag(name) | Selector::Branch(name)) => Wanted::Ref(name.to_string()),
            Some(Selector::Rev(rev)) => Wanted::Ref(rev.to_string()),
            Some(Selector::Version(_)) | None => Wanted::Newest,
        };
        let place = Place::Within(request.within.clone().unwrap_or_default());
        catalogs.push((None, Origin::new(location.clone(), wanted, place)));
    }
    catalogs
}

fn fetch_ahead(leads: &[Lead], sources: &Sources) {
    let mut guesses = BTreeMap::<&Location, Vec<_>>::new();
    for lead in leads {
        let likeliest = match &lead.claim {
            Some((_, origin)) => origin.as_ref().ok(),
            None => lead.catalogs.first().map(|(_, origin)| origin),
        };
        if let Some(origin) = likeliest
            && let Some(request) = Hunt::first_guess(origin)
        {
            guesses.entry(&origin.location).or_default().push((&lead.name, request));
        }
    }
    parallel::map(guesses, |(location, group)| {
        let queries = Vec::from_iter(group.iter().map(|(name, request)| Query::new(name, request)));
        if let Ok(source) = sources.get(location) {
            source.prepare(&queries);
        }
    });
}

impl Lead {
    /// `None` if the skill is the user's own.
    fn follow(&self, project: &Project, sources: &Sources) -> Result<Option<Recognised>> {
        // A generator drops the fields that it does not know, so only its source can tell.
        let source = self.copies.iter().find(|copy| copy.is_generators_source());
        let variants =
            match Copy::variants(source.map_or(&self.copies, std::slice::from_ref), project) {
                Err(_) if self.claim.is_none() => return Ok(None),
                variants => variants?,
            };
        if variants.len() <= 1 {
            return self.recognise(variants.first(), sources);
        }
        if self.claim.is_none() {
            return Ok(None);
        }
        // One folder may have missed an update. Then nothing is lost when the recorded version wins.
        let mut versions = Vec::new();
        for files in &variants {
            match self.recognise(Some(files), sources)? {
                Some(skill) if skill.found.evidence == Evidence::Files => versions.push(skill),
                _ => break,
            }
        }
        let is_unedited = versions.len() == variants.len();
        match versions.into_iter().find(|skill| skill.found.has_recorded_hash) {
            Some(skill) if is_unedited => Ok(Some(skill)),
            _ => Err(Error::new("its copies differ")
                .details(self.copies.iter().map(Copy::shown))
                .hint("make them alike, or delete all but one")),
        }
    }

    fn recognise(&self, files: Option<&Files>, sources: &Sources) -> Result<Option<Recognised>> {
        let (mut failure, mut claimed) = (None, None);
        if let Some((tool, origin)) = &self.claim {
            claimed = origin.as_ref().ok();
            match origin.clone().and_then(|it| self.hunt(Some(*tool), &it, files, sources)) {
                Ok(recognised) => return Ok(Some(recognised)),
                Err(error) => failure = Some(with_way_out(error)),
            }
        }
        for (tool, catalog) in &self.catalogs {
            let mut origin = catalog.clone();
            // The repository may have moved, and what the tool did with it still holds.
            if let Some(claimed) = claimed {
                (origin.fingerprint, origin.copier) = (claimed.fingerprint.clone(), claimed.copier);
            }
            match self.hunt(*tool, &origin, files, sources) {
                Ok(recognised) if recognised.found.is_same_skill() => return Ok(Some(recognised)),
                Err(error) if failure.is_none() && !error.is_missing() => failure = Some(error),
                _ => {}
            }
        }
        match failure {
            Some(error) => Err(error),
            None => Ok(None),
        }
    }

    fn hunt(
        &self,
        tool: Option<Tool>,
        origin: &Origin,
        copy: Option<&Files>,
        sources: &Sources,
    ) -> Result<Recognised> {
        let (name, location) = (self.key.clone(), origin.location.clone());
        let (request, found) = sources
            .get(&location)
            .and_then(|source| Hunt::new(&*source, &name, &self.name, origin, copy).run())
            .map_err(|error| error.context(&location))?;
        Ok(Recognised {
            name,
            tool,
            location,
            request,
            found,
            copies: self.copies.clone(),
            members: self.members.clone(),
        })
    }
}

fn with_way_out(error: Error) -> Error {
    if error.notice().hint.is_some() {
        return error;
    }
    error.hint("if you know where the skill is now, name that under `[sources]` and import again")
}
