//! `sync`: the same bytes everywhere, and nothing of the user's lost.

use crate::support::World;

#[test]
fn a_manifest_is_locked_and_installed() {
    let world = World::new();
    let catalog = world.repo("renatoasse/opensquad");
    catalog.skill(
        "skills/mail",
        "version: 1.0.0\nmcp: { server_name: mail, command: mail-mcp }\nenv: [MAIL_KEY]",
        "Send.",
    );
    catalog.skill("skills/tone", "", "Be kind.").commit();
    let project = world.project("[skills]\nmail = '^1'\ntone = '*'\n");
    insta::assert_snapshot!(project.sync().output(), @"
     + mail 1.0.0 (mcp: mail-mcp)
     + tone [SHORT]
    Resolved 2 skills in [TIME]
    warning: `mail` needs `MAIL_KEY`
      hint: add it to `.env`
    ");
    assert_eq!(project.files("skills/mail"), catalog.files("skills/mail"));
}
