//! The registry settings of a project's `.npmrc`. Its other keys can name a program for npm to run.

use std::io::Write;
use std::path::Path;

use super::client::Client;
use crate::model::{Result, Secret, Template};
use crate::sys::fs::{self, Mode};
use crate::sys::{env, text};

pub const NPMRC: &str = ".npmrc";

const CREDENTIALS: [&str; 3] = ["_authToken", "_auth", "_password"];
const FILES: [&str; 3] = ["cafile", "certfile", "keyfile"];

/// Writes an `.npmrc` in `prefix` that refers to variables, so that no token is copied to a disk.
pub fn pass_on(root: &Path, prefix: &Path, client: &mut Client) -> Result<()> {
    let Some(bytes) = fs::read(&root.join(NPMRC), text::LIMIT)? else { return Ok(()) };
    let mut file = fs::create(&prefix.join(NPMRC), Mode::Private)?;
    for (at, (key, value)) in settings(&String::from_utf8_lossy(&bytes)).enumerate() {
        let value = Template(value.replace("?}", "}"));
        let mut value = value.render(|name| env::var(name.as_str()).unwrap_or_default());
        let field = key.rsplit(':').next().unwrap_or(key);
        if value.is_empty() {
            continue;
        } else if CREDENTIALS.contains(&field) {
            client.secrets.push(Secret::new(&value));
        } else if FILES.contains(&field) && !value.starts_with('~') {
            value = root.join(value).to_string_lossy().into_owned();
        }
        writeln!(file, "{key}=${{SKILLPM_NPMRC_{at}}}")?;
        client.command.env(format!("SKILLPM_NPMRC_{at}"), value);
    }
    Ok(())
}

fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).map(str::trim);
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|l| l.split_once('='));
    pairs.map(|(key, value)| (key.trim(), unquote(value.trim()))).filter(|pair| is_passed(pair.0))
}

fn unquote(value: &str) -> &str {
    let quoted = ['"', '\''].into_iter().find_map(|q| value.strip_prefix(q)?.strip_suffix(q));
    quoted.unwrap_or_else(|| value.split([';', '#']).next().unwrap_or(value).trim_end())
}

/// Whether `key` says where a registry is, or how to sign in to that one.
fn is_passed(key: &str) -> bool {
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "@/:._-~%".contains(c));
    is_plain
        && match key.rsplit_once(':') {
            None => matches!(key, "registry" | "cafile"),
            Some((scope, "registry")) => scope.starts_with('@'),
            Some((address, field)) => {
                let is_known = CREDENTIALS.contains(&field) || FILES.contains(&field);
                address.starts_with("//") && (is_known || field == "username")
            }
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_registry_settings_are_read() {
        let text = "\u{feff}registry = http://a/ ; ours\r\n@b:registry=\"http://b/#\"\n\
                    //b:80/:_authToken=${T}\ngit=./x\nscript-shell=./x\nnode-options=-r ./x\n\
                    ignore-scripts=false\nproxy=http://c/\n#registry=x\n@c=git:registry=x\n\
                    [section]\nregistry=y";
        let passed = [
            ("registry", "http://a/"),
            ("@b:registry", "http://b/#"),
            ("//b:80/:_authToken", "${T}"),
        ];
        assert_eq!(Vec::from_iter(settings(text)), passed);
    }
}
