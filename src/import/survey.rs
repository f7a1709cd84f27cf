//! Putting claims and copies together: which skills are recognised, and at which release.

use std::collections::BTreeMap;

use super::history::Hunt;
use super::tools::gh;
use super::{Claims, Copy, Evidence, Match, Origin, Place, Tool, Wanted};
use crate::model::{Error, Location, Notice, Result, Selector, SkillName, Spec};
use crate::project::Project;
use crate::requirements::{DEFAULT_SOURCE, Requirements};
use crate::skill::{Document, Files, MAX_BYTES, SKILL_FILE};
use crate::source::{Query, Sources};
use crate::sys::{fs, parallel};

/// A skill whose source and release are known.
pub struct Recognised {
    pub name: SkillName,
    /// `None` if it was recognised by its content alone.
    pub tool: Option<Tool>,
    pub location: Location,
    pub found: Match,
    pub copies: Vec<Copy>,
}

#[derive(Default)]
pub struct Survey {
    pub recognised: Vec<Recognised>,
    /// The copies that have no known origin, and so stay the user's.
    pub own: Vec<Copy>,
    /// Skills that have an origin, or may have, and could not be matched with it.
    pub problems: Vec<Notice>,
}

/// A skill to look for, and the places where it may be from, likeliest first.
struct Lead {
    key: SkillName,
    name: String,
    copies: Vec<Copy>,
    origins: Vec<(Option<Tool>, Origin)>,
    /// A tool says so, as opposed to a source merely having a skill of that name.
    is_claimed: bool,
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
        let (mut survey, mut by_name) = (Self::default(), BTreeMap::<String, Vec<Copy>>::new());
        for copy in copies {
            match frontmatter_origin(&copy, project) {
                Some(origin) => claims.claim(&copy.name, Tool::Gh, origin),
                // Only gh installs under a namespace; anything else there is someone's own order.
                None if copy.is_nested() => continue,
                None => {}
            }
            by_name.entry(copy.name.clone()).or_default().push(copy);
        }
        claims.skills.keys().for_each(|name| _ = by_name.entry(name.clone()).or_default());

        let mut leads = Vec::<Lead>::new();
        for (name, copies) in by_name {
            let key = name.parse().ok().or_else(|| SkillName::slug(&name));
            let key = key.filter(|key| leads.iter().all(|lead| lead.key != *key));
            match (key, claims.skills.get(&name).map(|claim| (claim.tool, claim.origin.clone()))) {
                (Some(key), _) if is_managed(&key) => {}
                (_, Some((_, Err(why)))) => survey.fail(&name, why),
                (None, Some(_)) => {
                    survey.fail(&name, Error::new("no free key can be made of its name"))
                }
                (None, None) => survey.own.extend(copies),
                (Some(key), Some((tool, Ok(origin)))) => {
                    let copies = without_source(copies, &origin, project);
                    leads.push(Lead {
                        key,
                        name,
                        copies,
                        origins: vec![(Some(tool), origin)],
                        is_claimed: true,
                    });
                }
                (Some(key), None) => {
                    let origins = catalogs(requirements, claims, &copies);
                    leads.push(Lead { key, name, copies, origins, is_claimed: false });
                }
            }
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
        survey
    }

    pub fn fail(&mut self, name: &str, why: Error) {
        self.problems.push(why.context(format!("could not import `{name}`")).notice().clone());
    }
}

fn frontmatter_origin(copy: &Copy, project: &Project) -> Option<Result<Origin>> {
    let bytes = fs::read(&copy.path.join(SKILL_FILE), MAX_BYTES).ok()??;
    gh::origin(&Document::parse(&bytes).ok()?, &project.root)
}

/// A project that installs its own `skills/NAME` has that as the source, and not as one more copy.
fn without_source(mut copies: Vec<Copy>, origin: &Origin, project: &Project) -> Vec<Copy> {
    let Location::Path(path) = &origin.location else { return copies };
    let source = fs::real_path(&path.under(&project.root)).unwrap_or_default();
    let is_source = |copy: &Copy| {
        [source.clone(), source.join(&copy.name), source.join("skills").join(&copy.name)]
            .contains(&copy.path)
    };
    if !copies.iter().all(is_source) {
        copies.retain(|copy| !is_source(copy));
    }
    copies
}

/// The sources that a folder which nobody claims may be from.
fn catalogs(
    requirements: &Requirements,
    claims: &Claims,
    copies: &[Copy],
) -> Vec<(Option<Tool>, Origin)> {
    // A link leads to something that its owner keeps elsewhere.
    if copies.iter().all(|copy| copy.path.is_symlink()) {
        return Vec::new();
    }
    // Opensquad fills only `skills/`, so no other folder is a reason to ask its repository.
    let is_opensquads = copies.iter().any(|copy| copy.folder.name == "skills");
    let is_worth_asking = |name: &SkillName, spec: &Spec| {
        (is_opensquads || name.as_str() != DEFAULT_SOURCE)
            && requirements.policy.admit(&spec.location).is_ok()
    };
    let named =
        requirements.sources.iter().filter(|(name, source)| is_worth_asking(name, &source.spec));
    let named = named.map(|(_, source)| {
        let Spec { location, request, .. } = source.spec.clone();
        let wanted = match request.selector {
            Some(Selector::Tag(name) | Selector::Branch(name)) => Wanted::Ref(name.to_string()),
            Some(Selector::Rev(rev)) => Wanted::Ref(rev.to_string()),
            Some(Selector::Version(_)) | None => Wanted::Newest,
        };
        (None, Origin::new(location, wanted, Place::Within(request.within.unwrap_or_default())))
    });
    claims
        .catalogs
        .iter()
        .map(|(tool, origin)| (Some(*tool), origin.clone()))
        .chain(named)
        .collect()
}

fn fetch_ahead(leads: &[Lead], sources: &Sources) {
    let mut groups = BTreeMap::<&Location, Vec<_>>::new();
    for (lead, (_, origin)) in leads.iter().filter_map(|lead| Some((lead, lead.origins.first()?))) {
        let guess = Hunt::first_guess(origin).map(|request| (&lead.name, request));
        groups.entry(&origin.location).or_default().extend(guess);
    }
    parallel::map(groups, |(location, group)| {
        let queries = Vec::from_iter(group.iter().map(|(name, request)| Query::new(name, request)));
        sources.get(location).iter().for_each(|source| source.prepare(&queries));
    });
}

impl Lead {
    fn follow(&self, project: &Project, sources: &Sources) -> Result<Option<Recognised>> {
        let files = match Copy::agreed_files(&self.copies, project) {
            Err(_) if !self.is_claimed => return Ok(None),
            files => files?,
        };
        let mut unreachable = None;
        for (tool, origin) in &self.origins {
            match self.hunt(origin, files.as_ref(), sources) {
                Ok(found)
                    if self.is_claimed
                        || found.evidence == Evidence::Files
                        || found.likeness.is_kin() =>
                {
                    let (name, location, copies) =
                        (self.key.clone(), origin.location.clone(), self.copies.clone());
                    return Ok(Some(Recognised { name, tool: *tool, location, found, copies }));
                }
                Err(error) if self.is_claimed || !error.is_missing() => {
                    unreachable.get_or_insert(error.context(&origin.location));
                }
                _ => {}
            }
        }
        unreachable.map_or(Ok(None), Err)
    }

    fn hunt(&self, origin: &Origin, copy: Option<&Files>, sources: &Sources) -> Result<Match> {
        let source = sources.get(&origin.location)?;
        Hunt { source: &*source, key: &self.key, name: &self.name, origin, copy }.run()
    }
}
