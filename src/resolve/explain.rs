//! A conflict in words: a short chain of who needs what.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use pubgrub::{DerivationTree, External, Ranges};

use super::Want;
use super::slot::{Package, Slot};
use crate::lock::Locked;
use crate::model::{Error, SkillName, list, parse_version};

type Proof = DerivationTree<Package, Ranges<usize>, String>;

/// For each skill in the conflict, the skills that it needs, with the candidates that need them.
type Edges<'a> = BTreeMap<&'a SkillName, BTreeMap<&'a SkillName, Ranges<usize>>>;

pub fn conflict(
    proof: &Proof,
    declared: &BTreeMap<SkillName, Want>,
    slots: &BTreeMap<SkillName, Slot>,
) -> Error {
    let edges = edges_of(proof);
    let involved =
        BTreeSet::from_iter(edges.iter().flat_map(|(from, to)| to.keys().chain([from])).copied());
    let mut pending =
        VecDeque::from_iter(involved.into_iter().filter(|name| declared.contains_key(*name)));
    pending.make_contiguous().sort_by_key(|name| !edges.contains_key(name));
    let (mut seen, mut lines) = (BTreeSet::from_iter(pending.iter().copied()), Vec::new());
    while let Some(name) = pending.pop_front() {
        let candidates = slots.get(name).map_or(&[][..], |slot| &slot.candidates);
        if let Some(want) = declared.get(name) {
            let asked =
                want.spec.request.selector.as_ref().map_or(String::new(), |s| format!(" {s}"));
            lines.push(format!("the project needs `{name}`{asked}"));
        }
        for (needed, versions) in edges.get(name).into_iter().flatten() {
            let has_rivals = slots.get(*needed).is_some_and(|slot| slot.places.len() > 1);
            let mut by_need = BTreeMap::<String, Vec<&Locked>>::new();
            for (_, entry) in
                candidates.iter().enumerate().filter(|(index, _)| versions.contains(index))
            {
                by_need.entry(need_of(entry, needed, has_rivals)).or_default().push(entry);
            }
            lines.extend(
                by_need
                    .into_iter()
                    .map(|(need, who)| format!("`{name}` {} needs {need}", labels(who))),
            );
            pending.extend(seen.insert(needed).then_some(*needed));
        }
        if !edges.contains_key(name) {
            lines.push(match candidates {
                [] => format!("no version of `{name}` was found"),
                _ => format!("`{name}` can be {}", labels(candidates.iter().collect())),
            });
        }
    }
    Error::new("no set of versions meets every requirement").details(lines).hint(
        "widen a range in skills.toml, or declare the contested skill there; `--as` installs a \
         second one under another name",
    )
}

fn edges_of(proof: &Proof) -> Edges<'_> {
    let (mut edges, mut pending, mut shared) = (Edges::new(), vec![proof], HashSet::new());
    while let Some(step) = pending.pop() {
        match step {
            DerivationTree::Derived(derived)
                if derived.shared_id.is_none_or(|id| shared.insert(id)) =>
            {
                pending.extend([&*derived.cause1, &*derived.cause2]);
            }
            DerivationTree::External(External::FromDependencyOf(
                Package::Skill(from),
                versions,
                Package::Skill(to),
                _,
            )) => {
                let known = edges.entry(from).or_default().entry(to).or_insert_with(Ranges::empty);
                *known = known.union(versions);
            }
            _ => {}
        }
    }
    edges
}

fn need_of(entry: &Locked, needed: &SkillName, has_rivals: bool) -> String {
    let table = entry
        .needs()
        .find(|(name, ..)| name == needed)
        .map(|(.., need)| need.to_table())
        .unwrap_or_default();
    let selector = table
        .selector()
        .ok()
        .flatten()
        .filter(|it| it.to_string() != "*")
        .map_or(String::new(), |selector| format!(" {selector}"));
    let location =
        table.location().ok().flatten().unwrap_or_else(|| entry.sibling_location(needed));
    let place =
        table.source.map_or(location.to_string(), |source| format!("the source `{source}`"));
    format!(
        "`{needed}`{selector}{}",
        if has_rivals { format!(" from {place}") } else { String::new() }
    )
}

fn labels(mut entries: Vec<&Locked>) -> String {
    entries.sort_by_key(|entry| entry.pin.version().and_then(parse_version));
    let mut labels = Vec::from_iter(entries.iter().map(|entry| entry.pin.label()));
    labels.dedup();
    match &labels[..] {
        [first, _, _, _, .., last] => format!("{first} to {last}"),
        few => list(few),
    }
}
