//! Running the commands on a page of the docs.

use super::Project;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A page's commands, each with the output that the page shows for it.
pub fn commands(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let (mut commands, mut language) = (Vec::<(String, String)>::new(), None);
    for line in text.lines() {
        match (line.strip_prefix("```"), language, line.strip_prefix("$ ")) {
            (Some(opened), ..) => language = language.is_none().then_some(opened),
            (_, Some("sh"), _) => commands.push((line.to_owned(), String::new())),
            (_, Some("console"), Some(command)) => {
                commands.push((command.to_owned(), String::new()))
            }
            (_, Some("console"), None) => commands.last_mut().unwrap().1 += line,
            _ => {}
        }
    }
    commands
}

/// `before` sees each line first, and plays the reader's and upstream's part.
pub fn follow(page: &str, project: &Project, before: impl Fn(&str)) {
    let mut ran = 0;
    for (line, shown) in commands(page) {
        before(&line);
        if let Some(args) = line.strip_prefix("skillpm ").filter(|args| !args.contains(['|', '&']))
        {
            project
                .run(args)
                .exits(i32::from(shown.contains("error:") || shown.contains("serious")));
            ran += 1;
        }
    }
    assert!(ran > 0, "{page} has no commands");
}
