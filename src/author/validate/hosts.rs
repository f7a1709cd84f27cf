//! What makes a host pass over a skill without a word.

use super::standard::{MAX_DESCRIPTION, length};
use super::{Finding, Subject};
use crate::host::{Flaw, HOSTS};

pub(super) fn refusals(subject: &Subject, hosts: &[&str]) -> Vec<Finding> {
    let document = &subject.document;
    let lacks = |field: &str| !document.fields.contains_key(field);
    let has_bom = document.odd_encoding.is_some_and(|odd| odd.contains("byte order mark"));
    let is_long = length(subject, "description") > MAX_DESCRIPTION;
    let flaws = [
        (Flaw::ByteOrderMark, has_bom, "starts with a byte order mark"),
        (Flaw::LooseYaml, document.yaml_error.is_some(), "is not strict YAML"),
        (Flaw::LongDescription, is_long, "has so long a description"),
        (Flaw::NoName, lacks("name"), "has no `name`"),
        (Flaw::NoDescription, lacks("description"), "has no `description`"),
        (Flaw::LinkedFile, subject.file.is_symlink(), "has a link for its SKILL.md"),
        (Flaw::LinkedFolder, subject.dir.is_symlink(), "has a link for its folder"),
        (Flaw::HiddenFolder, subject.folder.starts_with('.'), "is in a hidden folder"),
    ];
    let mut found = Vec::new();
    for (flaw, _, what) in flaws.iter().filter(|(_, is_present, _)| *is_present) {
        let refusing = HOSTS.iter().filter(|host| host.refuses.contains(flaw)).map(|host| host.id);
        for host in refusing.filter(|id| hosts.contains(id)) {
            found.push(Finding::new(None, format!("`{host}` will not load a skill that {what}")));
        }
    }
    found
}
