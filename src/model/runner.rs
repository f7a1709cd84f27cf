//! Command lines that fetch a package and run it, such as `npx -y server@latest`.

use super::{Ecosystem, PackageRequest, PackageSet};

/// Each runner's words, with the ecosystem that it fetches from.
const RUNNERS: [(&[&str], Ecosystem); 11] = [
    (&["npx"], Ecosystem::Npm),
    (&["npm", "exec"], Ecosystem::Npm),
    (&["npm", "x"], Ecosystem::Npm),
    (&["bunx"], Ecosystem::Npm),
    (&["bun", "x"], Ecosystem::Npm),
    (&["pnpx"], Ecosystem::Npm),
    (&["pnpm", "dlx"], Ecosystem::Npm),
    (&["yarn", "dlx"], Ecosystem::Npm),
    (&["uvx"], Ecosystem::Pypi),
    (&["uv", "tool", "run"], Ecosystem::Pypi),
    (&["pipx", "run"], Ecosystem::Pypi),
];

/// What a runner's option does.
enum Effect {
    /// It gives the package, so that the first plain word is a program.
    Gives,
    Adds,
    NamesPython,
    Nothing,
}

fn effect_of(option: &str, ecosystem: Ecosystem) -> Option<Effect> {
    Some(match (ecosystem, option) {
        (Ecosystem::Npm, "-p" | "--package") | (Ecosystem::Pypi, "--from" | "--spec") => {
            Effect::Gives
        }
        (Ecosystem::Pypi, "-w" | "--with") => Effect::Adds,
        (Ecosystem::Pypi, "-p" | "--python") => Effect::NamesPython,
        (Ecosystem::Npm, "-y" | "--yes" | "--silent" | "--prefer-online" | "--prefer-offline")
        | (Ecosystem::Pypi, "--isolated" | "--refresh" | "--no-cache")
        | (_, "--" | "-q" | "--quiet") => Effect::Nothing,
        _ => return None,
    })
}

/// A command line that a runner starts. Places are those of its arguments.
pub struct Runner {
    pub set: PackageSet,
    /// Each package with its place, and what stands before it there, such as `--from=`.
    packages: Vec<(usize, String, PackageRequest)>,
    pub target: Target,
    /// Where the arguments of the target start.
    pub rest: usize,
}

/// What a runner starts.
pub enum Target {
    /// The program that this package is known by.
    Package(PackageRequest),
    Program(String),
}

impl Runner {
    /// `None` unless it is certain what the line fetches. An option that is not known may take a
    /// value or name another registry.
    pub fn parse(command: &str, args: &[impl AsRef<str>]) -> Option<Self> {
        let words: Vec<&str> =
            [command].into_iter().chain(args.iter().map(AsRef::as_ref)).collect();
        let has_shell = bare(command) == "cmd" && words.get(1)?.eq_ignore_ascii_case("/c");
        let start = if has_shell { 2 } else { 0 };
        let (runner, ecosystem) = RUNNERS.into_iter().find(|(runner, _)| {
            words[start..]
                .iter()
                .take(runner.len())
                .map(|word| bare(word))
                .eq(runner.iter().copied())
        })?;

        let mut packages = Vec::new();
        let mut python = None;
        let mut is_given = false;
        let mut has_dashes = false;
        let mut args = words[1..].iter().copied().enumerate().skip(start + runner.len() - 1);
        let (at, word) = loop {
            let (at, word) = args.next()?;
            if !word.starts_with('-') {
                break (at, word);
            }
            has_dashes |= word == "--";
            let inline = word.split_once('=');
            let mut value = || match inline {
                Some((option, value)) => Some((at, format!("{option}="), value)),
                None => args.next().map(|(at, value)| (at, String::new(), value)),
            };
            match effect_of(inline.map_or(word, |(option, _)| option), ecosystem)? {
                Effect::Nothing => {}
                Effect::NamesPython => python = Some(value()?.2.to_owned()),
                effect @ (Effect::Gives | Effect::Adds) => {
                    is_given |= matches!(effect, Effect::Gives);
                    let (at, lead, text) = value()?;
                    packages.push((at, lead, PackageRequest::parse(ecosystem, text).ok()?));
                }
            }
        };
        let target = if is_given {
            Target::Program(word.to_owned())
        } else {
            let package = PackageRequest::parse(ecosystem, word).ok()?;
            packages.push((at, String::new(), package.clone()));
            Target::Package(package)
        };
        // Unlike the others, `npm exec` takes every option up to a `--` for its own.
        let mut rest = at + 1;
        if runner[0] == "npm" && !has_dashes {
            match args.find(|(_, word)| word.starts_with('-')) {
                Some((at, "--")) if at == rest => rest += 1,
                Some(_) => return None,
                None => {}
            }
        }
        let set = PackageSet {
            ecosystem,
            packages: packages.iter().map(|(.., package)| package.clone()).collect(),
            python,
        };
        Some(Self { set, packages, target, rest })
    }

    /// The name that `npx NAME` first looks for among the project's own programs and packages.
    pub fn local_name(&self) -> Option<String> {
        let Target::Package(package) = &self.target else { return None };
        let name = package.spelled();
        let has_version = name.rfind('@').is_some_and(|at| at > 0);
        (self.set.ecosystem == Ecosystem::Npm && !has_version).then_some(name)
    }

    /// The arguments that put its packages at the versions which `version_of` knows, by place.
    pub fn pins<'a>(
        &self,
        version_of: impl Fn(&PackageRequest) -> Option<&'a str>,
    ) -> Vec<(usize, String)> {
        let pin = |(at, lead, package): &(usize, String, PackageRequest)| {
            Some((*at, format!("{lead}{}", package.at(version_of(package)?).ok()?.spelled())))
        };
        self.packages.iter().filter_map(pin).collect()
    }
}

/// A program's name without the ending that it has on Windows.
fn bare(program: &str) -> &str {
    program.trim_end_matches(".cmd").trim_end_matches(".exe")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line with its pins, and a `|` before the arguments of what it starts.
    fn pinned(line: &str) -> Option<String> {
        let mut words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let runner = Runner::parse(&words[0], &words[1..])?;
        runner.pins(|_| Some("1.2.3")).into_iter().for_each(|(at, pin)| words[at + 1] = pin);
        words.insert(runner.rest + 1, "|".to_owned());
        Some(words.join(" "))
    }

    #[test]
    fn only_the_package_arguments_are_pinned() {
        let lines = [
            ("npx -y @a/b@latest x --y", "npx -y @a/b@1.2.3 | x --y"),
            ("npx --package=a -p b tool", "npx --package=a@1.2.3 -p b@1.2.3 tool |"),
            ("cmd /c npx.cmd -y a b", "cmd /c npx.cmd -y a@1.2.3 | b"),
            ("npm exec -y a -- --b", "npm exec -y a@1.2.3 -- | --b"),
            ("npm exec -- a --b", "npm exec -- a@1.2.3 | --b"),
            ("pnpm dlx a", "pnpm dlx a@1.2.3 |"),
            ("uvx --python 3.12 a@latest", "uvx --python 3.12 a==1.2.3 |"),
            ("uv tool run --from a[x] -w b c", "uv tool run --from a[x]==1.2.3 -w b==1.2.3 c |"),
            ("pipx run --spec=a b c", "pipx run --spec=a==1.2.3 b | c"),
        ];
        for (line, expected) in lines {
            assert_eq!(pinned(line).unwrap(), expected);
        }
    }

    #[test]
    fn a_line_that_is_in_doubt_is_left_alone() {
        let lines = [
            "npx ./local",
            "npx -y",
            "npx --registry r a",
            "npm exec a --registry r",
            "node a",
            "cmd /c",
            "uv tool",
            "uvx --from git+https://h/r --with a t",
        ];
        assert_eq!(lines.map(pinned), [const { None }; 8]);
    }
}
