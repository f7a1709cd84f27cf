//! Editing JSON with comments by splicing its text, so that a removal exactly undoes an addition.
//!
//! An editor that reflows its tree cannot promise that: it opens up `{}`, moves commas and
//! re-indents. Here the parser only says where things are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jsonc_parser::ast::Value as Ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token::{Comma, CommentBlock, CommentLine};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, parse_to_ast};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::{Digest, Error, Result};
use crate::sys::text::{line_end, without_break};

/// What was added to a file only to hold entries, so that it can go when the last of them does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaffold {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) file: bool,
    /// The braces added to a file that held no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    keys: BTreeSet<String>,
    /// The line break put before a closing bracket, by the key that it closes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    breaks: BTreeMap<String, String>,
}

/// Comments and trailing commas, and nothing else that JSON forbids.
fn options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// The error is a line and a cause.
pub fn parse(text: &str) -> Result<Value, (usize, String)> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options());
    let parsed =
        parsed.map_err(|why| (why.line_display(), why.kind().to_string().to_lowercase()))?;
    match parsed.value.map_or(json!({}), Value::from) {
        value @ Value::Object(_) => Ok(value),
        _ => Err((1, "it is not a JSON object".to_owned())),
    }
}

pub fn has_trailing_comma(text: &str) -> bool {
    let options = ParseOptions { allow_trailing_commas: false, ..options() };
    parse_to_ast(text, &CollectOptions::default(), &options).is_err()
}

/// What a container is: an object, whose members go by their keys, or an array, whose members go
/// by [`member_name`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Object,
    Array,
}

/// What a member of an array goes by: its `id`, or if it has none, `#` and a digest of its content.
pub fn member_name(member: &Value) -> String {
    if let Some(id) = member["id"].as_str() {
        return id.to_owned();
    }
    let mut sorted = member.clone();
    sorted.sort_all_objects();
    format!("#{:.16}", Digest::of(sorted.to_string()).hex())
}

/// The members to set, or with `None` to remove.
pub type Edits<'a> = BTreeMap<&'a str, Option<&'a Value>>;

/// Where the parts of one object or array are.
struct Container {
    whole: Range<usize>,
    members: Vec<Place>,
    /// The end of the last token or comment before the closing bracket.
    content_end: usize,
}

struct Place {
    name: Option<String>,
    whole: Range<usize>,
    value: Range<usize>,
    comma: Option<usize>,
}

pub struct Json<'a> {
    pub text: &'a mut String,
    pub scaffold: &'a mut Scaffold,
}

impl Json<'_> {
    /// Edits the container that `path` leads to. However many edits there are, the text is parsed
    /// only a few times.
    pub fn set(&mut self, path: &[&str], shape: Shape, edits: &Edits) -> Result<()> {
        let Some(container) = self.container(path)? else {
            if edits.values().all(Option::is_none) {
                return Ok(());
            }
            self.make(path, shape)?;
            return self.set(path, shape, edits);
        };
        let present =
            BTreeSet::from_iter(container.members.iter().flat_map(|it| it.name.as_deref()));
        let absent = edits.iter().filter(|(name, _)| !present.contains(*name));
        let new = Vec::from_iter(absent.filter_map(|(name, value)| Some((*name, (*value)?))));
        let (old, mut pending) = (container.members.len(), edits.clone());
        if !new.is_empty() {
            self.append(path, &container, shape, &new);
        }
        let mut members = self.container(path)?.map(|it| it.members).unwrap_or_default();
        let mut left = members.len();
        // Going backwards, no edit moves a member that is still to be edited.
        for index in (0..old).rev() {
            let (earlier, [place, ..]) = members.split_at_mut(index) else { continue };
            match place.name.as_deref().and_then(|name| pending.remove(name)) {
                None => {}
                Some(Some(value)) => {
                    let rendered = self.render(value, self.indent_at(place.whole.start));
                    self.text.replace_range(place.value.clone(), &rendered);
                }
                Some(None) => {
                    left -= 1;
                    let closing =
                        if left == 0 { self.scaffold.breaks.remove(&path.join(".")) } else { None };
                    self.remove(place, earlier.last_mut(), &closing.unwrap_or_default());
                }
            }
        }
        if left == 0 && old > 0 { self.take_down(path) } else { Ok(()) }
    }

    fn container(&self, path: &[&str]) -> Result<Option<Container>> {
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let parsed = parse_to_ast(self.text, &collect, &options())
            .map_err(|why| Error::new(why.kind().to_string()))?;
        let Some(mut node) = parsed.value.as_ref() else { return Ok(None) };
        for key in path {
            // Of two members with one key, the last counts.
            let mut fields = node.as_object().into_iter().flat_map(|object| &object.properties);
            let Some(field) = fields.rfind(|it| it.name.as_str() == *key) else { return Ok(None) };
            node = &field.value;
        }
        let tokens = parsed.tokens.as_deref().unwrap_or_default();
        let from = |offset: usize| tokens.partition_point(|token| token.range.start < offset);
        let place = |name: Option<&str>, start: usize, value: &Ast| {
            let mut after = tokens[from(value.end())..].iter();
            let next = after.find(|next| !matches!(next.token, CommentLine(_) | CommentBlock(_)));
            let comma = next.filter(|next| next.token == Comma).map(|next| next.range.start);
            let (whole, value) = (start..value.end(), value.start()..value.end());
            Place { name: name.map(str::to_owned), whole, value, comma }
        };
        let mut members = Vec::new();
        if let Ast::Object(object) = node {
            for field in &object.properties {
                members.push(place(Some(field.name.as_str()), field.start(), &field.value));
            }
        } else if let Ast::Array(array) = node {
            for item in &array.elements {
                members.push(place(Some(&member_name(&item.clone().into())), item.start(), item));
            }
        } else {
            return Err(Error::new(format!("`{}` is not a map or a list", path.join("."))));
        }
        let last = tokens[from(node.end() - 1) - 1].range.end;
        let content_end = self.text[..last].trim_end_matches('\r').len();
        Ok(Some(Container { whole: node.start()..node.end(), members, content_end }))
    }

    /// Adds the empty container that `path` leads to.
    fn make(&mut self, path: &[&str], shape: Shape) -> Result<()> {
        let end = line_end(self.text);
        let Some((key, parent)) = path.split_last() else {
            let is_open = !self.text.is_empty() && !self.text.ends_with('\n');
            let root = format!("{}{{}}{end}", if is_open { end } else { "" });
            *self.text += &root;
            self.scaffold.root = Some(root);
            return Ok(());
        };
        self.scaffold.keys.insert(path.join("."));
        let empty = if shape == Shape::Object { json!({}) } else { json!([]) };
        self.set(parent, Shape::Object, &[(*key, Some(&empty))].into())
    }

    fn append(
        &mut self,
        path: &[&str],
        container: &Container,
        shape: Shape,
        new: &[(&str, &Value)],
    ) {
        let (end, outer) = (line_end(self.text), self.indent_at(container.whole.start));
        let last = container.members.last();
        let indent = match last.map(|last| last.whole.start) {
            Some(at) if self.text[container.whole.start..at].contains('\n') => self.indent_at(at),
            _ => &format!("{outer}{}", self.unit()),
        };
        let member = |(name, value): &(&str, &Value)| {
            let key =
                if shape == Shape::Object { format!("{}: ", json!(name)) } else { String::new() };
            format!("{end}{indent}{key}{}", self.render(value, indent))
        };
        let mut addition = Vec::from_iter(new.iter().map(member)).join(",");
        if last.is_some_and(|last| last.comma.is_some()) {
            addition.push(',');
        }
        if last.is_none() && !self.text[container.content_end..container.whole.end].contains('\n') {
            let closing = format!("{end}{outer}");
            addition += &closing;
            self.scaffold.breaks.insert(path.join("."), closing);
        }
        self.text.insert_str(container.content_end, &addition);
        if let Some(Place { whole, comma: None, .. }) = last {
            self.text.insert(whole.end, ',');
        }
    }

    /// `closing` is a line break that skillpm put after the member, and that goes with it.
    fn remove(&mut self, place: &Place, previous: Option<&mut Place>, closing: &str) {
        if let Some(comma) = place.comma {
            self.text.remove(comma);
        }
        let before = self.text[..place.whole.start].trim_end_matches([' ', '\t']);
        let after = &self.text[place.whole.end..];
        // Without its line break, what follows the member would join a comment on the line above.
        let ends_line = after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        let above = without_break(before);
        let start = if !ends_line && Self::ends_in_comment(above) { before } else { above }.len();
        let end = place.whole.end + if after.starts_with(closing) { closing.len() } else { 0 };
        self.text.replace_range(start..end, "");
        if place.comma.is_none()
            && let Some(comma) = previous.and_then(|it| it.comma.take())
        {
            self.text.remove(comma);
        }
    }

    fn ends_in_comment(text: &str) -> bool {
        let line = text.rsplit('\n').next().unwrap_or(text);
        let mut scanner = jsonc_parser::Scanner::new(line, &Default::default());
        let last = std::iter::from_fn(|| scanner.scan().ok().flatten()).last();
        matches!(last, Some(CommentLine(_)))
    }

    /// Removes a container that is now empty, if it was made only to hold entries.
    fn take_down(&mut self, path: &[&str]) -> Result<()> {
        let is_bare =
            self.container(path)?.is_some_and(|left| left.content_end == left.whole.start + 1);
        match path.split_last() {
            Some((key, parent)) if self.scaffold.keys.remove(&path.join(".")) && is_bare => {
                self.set(parent, Shape::Object, &[(*key, None)].into())?;
            }
            Some(_) => {}
            None => {
                let root = self.scaffold.root.take().unwrap_or_default();
                self.text.truncate(self.text.strip_suffix(&root).map_or(self.text.len(), str::len));
            }
        }
        Ok(())
    }

    fn indent_at(&self, offset: usize) -> &str {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// One level of the file's own indentation.
    fn unit(&self) -> &str {
        let mut indents = self.text.lines().filter_map(|line| Some(line.split_once('"')?.0));
        indents.find(|indent| !indent.is_empty() && indent.trim().is_empty()).unwrap_or("  ")
    }

    fn render(&self, value: &Value, indent: &str) -> String {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                let (end, inner) = (line_end(self.text), format!("{indent}{}", self.unit()));
                let field = |(key, value)| {
                    format!("{end}{inner}{}: {}", json!(key), self.render(value, &inner))
                };
                format!("{{{}{end}{indent}}}", Vec::from_iter(fields.iter().map(field)).join(","))
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                let (end, inner) = (line_end(self.text), format!("{indent}{}", self.unit()));
                let item = |item| format!("{end}{inner}{}", self.render(item, &inner));
                format!("[{}{end}{indent}]", Vec::from_iter(items.iter().map(item)).join(","))
            }
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(Value::to_string)).join(", "))
            }
            other => other.to_string(),
        }
    }
}
