//! The files of a new skill.

use std::path::Path;

use super::validate;
use crate::model::{Error, Result, SkillName};
use crate::skill::yaml::scalar;
use crate::skill::{File, Files, Runtime, SKILL_FILE, SkillType};
use crate::sys::fs;

pub struct Blueprint {
    pub name: SkillName,
    pub description: Option<String>,
    pub kind: SkillType,
    /// For a skill that has a script.
    pub runtime: Runtime,
    /// Empty folders to add, such as `references`.
    pub folders: Vec<&'static str>,
}

const BODY: &str = "\
## When to use

Name the requests that this skill is for, and the ones that it is not for.

## Instructions

1. Give the steps in order, with the exact commands.
2. Say how to check the result.
";

impl Blueprint {
    pub fn files(&self) -> Result<Files> {
        let Self { name, kind, runtime, .. } = self;
        let prompt = || format!("Say what {name} does, and when an agent should use it.");
        let mut header = header(name, &self.description.clone().unwrap_or_else(prompt))?;
        let (mut body, mut files) = (format!("# {name}\n\n{BODY}"), Vec::new());
        // A plain skill keeps to the standard's fields, so that every validator takes it. No skill
        // gets a `version`, which would outrank the tags that its author releases it with.
        if *kind != SkillType::Prompt {
            header += &format!("type: {kind}\n");
        }
        if matches!(kind, SkillType::Mcp | SkillType::Hybrid) {
            // No command is made up: a host would start it, and anyone could publish that package.
            header += &format!(
                "mcp:\n  server_name: {}\n  # To define the server here, give `command` and `args`,\n  \
                 # or `transport: http` and `url`.\n",
                scalar(name.as_str())
            );
        }
        if matches!(kind, SkillType::Script | SkillType::Hybrid) {
            let (path, code) = starter(*runtime);
            header += &format!("script:\n  path: {path}\n  runtime: {runtime}\n");
            body += &format!("\nRun the script with `skillpm run {name} -- ARGS`.\n");
            files.push(File::new(path.parse()?, true, Vec::from(code).into())?);
        }
        for folder in &self.folders {
            // Git keeps no empty folder.
            if !files.iter().any(|file| file.path.as_str().starts_with(folder)) {
                files.push(File::text(&format!("{folder}/.gitkeep"), String::new())?);
            }
        }
        files.push(File::text(SKILL_FILE, format!("---\n{header}---\n\n{body}"))?);
        Files::new(files)
    }
}

fn starter(runtime: Runtime) -> (&'static str, &'static str) {
    match runtime {
        Runtime::Node => (
            "scripts/main.js",
            "#!/usr/bin/env node\nconsole.log(process.argv.slice(2).join(\" \"));\n",
        ),
        Runtime::Python => {
            ("scripts/main.py", "#!/usr/bin/env python3\nimport sys\n\nprint(*sys.argv[1:])\n")
        }
        Runtime::Bash => {
            ("scripts/main.sh", "#!/usr/bin/env bash\nset -euo pipefail\n\necho \"$@\"\n")
        }
    }
}

/// The two lines that every skill needs, if they would be valid.
pub fn header(name: &SkillName, description: &str) -> Result<String> {
    let description = description.trim();
    if let Some(fault) = validate::name_fault(name.as_str()) {
        return Err(Error::new(fault));
    }
    if description.is_empty() {
        let hint = "say what the skill does, and when";
        return Err(Error::new("the description is empty").hint(hint));
    }
    Ok(format!("name: {}\ndescription: {}\n", scalar(name.as_str()), scalar(description)))
}

/// Makes the folder `dir`, whole or not at all.
pub fn create(files: &Files, dir: &Path) -> Result<()> {
    if fs::optional(fs_err::symlink_metadata(dir))?.is_some() {
        return Err(Error::no(format!("`{}` already exists", dir.display()))
            .hint("choose another name, or move it away"));
    }
    let parent = dir.parent().unwrap_or(dir);
    fs::create_dirs(parent)?;
    // Staged beside the skills folder, since hosts load even dot-folders inside one.
    let stage = fs::temp_dir(parent.parent().unwrap_or(parent))?;
    let staged = stage.path().join("skill");
    files.write_to(&staged)?;
    Ok(fs::rename(&staged, dir)?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::skill::Document;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_description_survives(
            description in r#"(?s)([-:#'"\\\[{&*!|>%@`~ \n\r\t\x00\x7f\x85\u{2028}\u{feff}a1]|null|---|.){1,12}"#
        ) {
            prop_assume!(!description.trim().is_empty());
            let header = header(&"1e3".parse().unwrap(), &description).unwrap();
            let document = Document::parse(format!("---\n{header}---\n").as_bytes()).unwrap();
            prop_assert!(document.yaml_error.is_none() && !header.contains("---"));
            prop_assert_eq!(&document.fields["name"], "1e3");
            prop_assert_eq!(&document.fields["description"], description.trim());
        }
    }
}
