use super::*;

pub const HOST: Host = Host {
    loads: &[".agents/skills", ".btw/skills", "~/.btw/skills", "~/.config/btw/skills"],
    ..Host::new("btw", "btw", ".btw/skills", "~/.btw/skills")
};
