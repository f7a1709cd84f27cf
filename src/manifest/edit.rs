//! Changing the manifest while keeping its comments, order and line ends.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use crate::model::{Entry, EntryTable, Error, Kind, Result, SkillName};
use crate::project::syntax;
use crate::sys::text::{self, Text};

pub struct Editor {
    original: Text,
    document: DocumentMut,
}

fn broken(why: impl ToString) -> Error {
    Error::new(format!("could not edit skills.toml: {}", why.to_string()))
}

/// What `new` has after all that `old` has, if both are lists of words and one goes on from the other.
fn words_after(old: &Array, new: &Value) -> Option<Vec<String>> {
    let words = |list: &Array| {
        list.iter().map(|it| Some(it.as_str()?.to_owned())).collect::<Option<Vec<_>>>()
    };
    words(new.as_array()?)?.strip_prefix(&words(old)?[..]).map(<[_]>::to_vec)
}

fn to_value(value: &impl Serialize) -> Result<Value> {
    syntax::inline(&serde_json::to_value(value).map_err(broken)?).parse().map_err(broken)
}

impl Editor {
    pub fn new(manifest: &Text) -> Result<Self> {
        let document = text::with_lf(&manifest.content).parse().map_err(broken)?;
        Ok(Self { original: manifest.clone(), document })
    }

    /// The edited manifest, which has yet to be checked.
    pub fn finish(self) -> Text {
        self.original.rewritten(&self.document.to_string())
    }

    /// Sets the value that `keys` lead to, making tables as needed. A comment beside it stays.
    pub fn set(&mut self, keys: &[&str], value: &impl Serialize) -> Result<()> {
        let Some((last, parents)) = keys.split_last() else { return Ok(()) };
        let (mut value, table) = (to_value(value)?, self.table(parents)?);
        match table.get_mut(last) {
            // A list with comments in it is added to, so that they stay.
            Some(Item::Value(Value::Array(old)))
                if old.to_string().contains('#')
                    && let Some(more) = words_after(old, &value) =>
            {
                old.extend(more)
            }
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            _ => drop(table.insert(last, Item::Value(value))),
        }
        // A key added to `{ a = 1 }` would otherwise follow the space before the brace.
        let parent =
            parents.iter().try_fold(self.document.as_item_mut(), |it, key| it.get_mut(key));
        if let Some(table) = parent.and_then(Item::as_inline_table_mut)
            && !table.to_string().trim().contains('\n')
        {
            table.fmt();
        }
        Ok(())
    }

    fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike> {
        // Comments at the end of the file belong before a table that is added after them.
        let is_new = keys.first().is_some_and(|key| !self.document.contains_key(key));
        let trailing = self.document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let mut lead = (is_new && !trailing.is_empty()).then(|| {
            self.document.set_trailing("");
            trailing + "\n\n"
        });
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for (depth, key) in keys.iter().enumerate() {
            let item = table.entry(key).or_insert_with(|| {
                let mut new = Table::new();
                new.set_implicit(depth + 1 < keys.len());
                if let Some(lead) = lead.take_if(|_| !new.is_implicit()) {
                    new.decor_mut().set_prefix(lead);
                }
                Item::Table(new)
            });
            table =
                item.as_table_like_mut().ok_or_else(|| broken(format!("`{key}` is no table")))?;
        }
        Ok(table)
    }

    /// Declares a skill, in place of any entry of that name.
    pub fn set_skill(&mut self, kind: Kind, name: &SkillName, entry: &Entry) -> Result<()> {
        self.set(&[kind.table(), name.as_str()], entry)
    }

    /// The entry that declares a skill, as it is written.
    pub fn skill(&self, name: &SkillName) -> Option<EntryTable> {
        let value =
            self.document.get(self.home_of(name))?.get(name.as_str())?.clone().into_value().ok()?;
        let mut alone: BTreeMap<String, Entry> =
            toml::from_str(&format!("entry = {value}")).ok()?;
        alone.remove("entry").map(|entry| entry.to_table())
    }

    /// The table that `name` is declared in.
    fn home_of(&self, name: &SkillName) -> &'static str {
        let declares = |table: &&str| {
            self.document.get(table).is_some_and(|entries| entries.get(name.as_str()).is_some())
        };
        Kind::iter().map(Kind::table).find(declares).unwrap_or(Kind::Skill.table())
    }

    /// Sets one key of a declared skill, turning a bare range into a table if need be.
    pub fn set_skill_key(&mut self, name: &SkillName, key: &str, value: &str) -> Result<()> {
        let home = self.home_of(name);
        let keys = [home, name.as_str()];
        let range = self.table(&[home])?.get(name.as_str()).and_then(Item::as_str);
        match range.map(str::to_owned) {
            Some(_) if key == "version" => self.set(&keys, &value),
            Some(range) => self.set(&keys, &serde_json::json!({ "version": range, key: value })),
            None => self.set(&[home, name.as_str(), key], &value),
        }
    }

    /// Gives an entry another key, where it stands and with its comments.
    pub fn rename_skill(&mut self, from: &SkillName, to: &SkillName) -> Result<()> {
        let home = self.home_of(from);
        let table = self.table(&[home])?;
        let keys: Vec<_> = table.iter().filter_map(|(name, _)| table.key(name).cloned()).collect();
        for key in keys {
            let Some(entry) = table.remove(key.get()) else { continue };
            let renamed =
                toml_edit::Key::new(to.as_str()).with_leaf_decor(key.leaf_decor().clone());
            table
                .entry_format(if key.get() == from.as_str() { &renamed } else { &key })
                .or_insert(entry);
        }
        Ok(())
    }

    pub fn remove_skill_key(&mut self, name: &SkillName, key: &str) -> Result<()> {
        let home = self.home_of(name);
        let entry = self.table(&[home])?.get_mut(name.as_str());
        match entry {
            Some(Item::Value(Value::InlineTable(table))) => {
                table.remove(key);
                table.fmt();
            }
            Some(Item::Table(table)) => drop(table.remove(key)),
            _ => {}
        }
        Ok(())
    }

    /// Removes the skills' own lines. The comments above them stay, since they may be about others too.
    pub fn remove_skills(&mut self, names: &BTreeSet<SkillName>) -> Result<()> {
        let by_home = names.iter().into_group_map_by(|name| self.home_of(name));
        by_home.iter().try_for_each(|(home, names)| self.remove_from(home, names))
    }

    fn remove_from(&mut self, home: &str, names: &[&SkillName]) -> Result<()> {
        let text = self.document.to_string();
        let parsed = toml_edit::Document::parse(text.as_str()).map_err(broken)?;
        let Some(skills) = parsed.get(home).and_then(Item::as_table) else {
            let inline = self.table(&[home])?;
            names.iter().for_each(|name| drop(inline.remove(name.as_str())));
            return Ok(());
        };
        let mut spans = Vec::new();
        for item in names.iter().filter_map(|name| skills.get(name.as_str())) {
            let table = item.as_table();
            if !table.is_some_and(Table::is_dotted) {
                spans.extend(item.span());
            }
            spans.extend(table.into_iter().flatten().filter_map(|(_, value)| value.span()));
        }
        spans.sort_by_key(|span| span.start);
        let (mut kept, mut done) = (String::new(), 0);
        for span in spans {
            let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
            kept += &text[done..start.max(done)];
            done = text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1).max(done);
        }
        self.document = (kept + &text[done..]).parse().map_err(broken)?;
        Ok(())
    }

    /// Keeps a source's `include` from declaring a skill.
    pub fn exclude(&mut self, source: &SkillName, name: &SkillName) -> Result<()> {
        let keys = ["sources", source.as_str(), "exclude"];
        let list: Option<&mut Array> =
            self.table(&keys[..2])?.get_mut("exclude").and_then(Item::as_array_mut);
        match list {
            Some(list) => list.push(name.as_str()),
            None => self.set(&keys, &[name])?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edit: impl Fn(&mut Editor, &SkillName) -> Result<()>) -> String {
        let manifest = Text::decode(text.as_bytes()).unwrap();
        let mut editor = Editor::new(&manifest).unwrap();
        edit(&mut editor, &"a".parse().unwrap()).unwrap();
        String::from_utf8(editor.finish().to_bytes()).unwrap()
    }

    #[test]
    fn adding_keeps_comments_line_ends_and_the_bom() {
        let add = |editor: &mut Editor, name: &_| {
            editor.set_skill(Kind::Skill, name, &Entry::Range("*".parse()?))
        };
        assert_eq!(
            edited("\u{feff}[skills] # all\r\nz  =  '^1' # z\r\n\r\n# end\r\n", add),
            "\u{feff}[skills] # all\r\nz  =  '^1' # z\r\na = \"*\"\r\n\r\n# end\r\n"
        );
        assert_eq!(edited("# ours\n", add), "# ours\n\n[skills]\na = \"*\"\n");
    }

    #[test]
    fn removing_takes_only_the_skills_own_lines_in_any_style() {
        let remove =
            |editor: &mut Editor, name: &SkillName| editor.remove_skills(&[name.clone()].into());
        let styles = [
            "a = '^1' # about a\n",
            "a = { path = 'x' }\n",
            "a.path = 'x'\na.editable = true\n",
            "[skills.a]\npath = 'x'\neditable = true\n",
        ];
        for style in styles {
            let text = format!("[skills]\nb = '*'\n# heading\n{style}# after\n");
            let removed = edited(&text, remove);
            assert_eq!(removed, "[skills]\nb = '*'\n# heading\n# after\n", "{style}");
        }
        assert_eq!(edited("skills = { a = '*' }\n", remove), "skills = {}\n");
    }

    #[test]
    fn setting_a_key_keeps_the_comment() {
        let patch = |editor: &mut Editor, name: &_| editor.set_skill_key(name, "patch", "p");
        assert_eq!(
            edited("[skills]\na = '^1' # why\n", patch),
            "[skills]\na = { version = \"^1\", patch = \"p\" } # why\n"
        );
        assert_eq!(
            edited("[skills]\na = { path = 'x' } # why\n", patch),
            "[skills]\na = { path = 'x', patch = \"p\" } # why\n"
        );
    }
}
