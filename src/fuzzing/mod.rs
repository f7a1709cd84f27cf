//! What must hold of each parser for any input. The targets in `.fuzz/` call these, and each panics
//! when it does not hold. No ordinary build has this module.
#![allow(clippy::unwrap_used)]

mod adapter;
mod dotenv;
mod frontmatter;
mod lock;
mod patch;
mod rule;
mod spelling;

pub use adapter::adapter;
pub use dotenv::dotenv;
pub use frontmatter::frontmatter;
pub use lock::lock;
pub use patch::patch;
pub use rule::rule;
pub use spelling::spelling;

use crate::skill::{File, Files};

fn folder(files: &[(&str, &[u8])]) -> Files {
    let file = |(path, bytes): &(&str, &[u8])| {
        File::new(path.parse().unwrap(), false, bytes.to_vec().into()).unwrap()
    };
    Files::new(files.iter().map(file).collect()).unwrap()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// The seeds include each input that a fuzzer once broke a parser with.
    #[test]
    fn every_seed_passes() {
        let names = ["adapter", "dotenv", "frontmatter", "lock", "patch", "rule", "spelling"];
        let checks = [
            super::adapter,
            super::dotenv,
            super::frontmatter,
            super::lock,
            super::patch,
            super::rule,
            super::spelling,
        ];
        for (name, check) in names.into_iter().zip(checks) {
            let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join(".fuzz/seeds").join(name);
            let paths = Vec::from_iter(fs_err::read_dir(seeds).unwrap().map(|s| s.unwrap().path()));
            assert!(!paths.is_empty(), "{name} has no seeds");
            for path in paths {
                let seed = fs_err::read(&path).unwrap();
                assert!(std::panic::catch_unwind(|| check(&seed)).is_ok(), "{}", path.display());
            }
        }
    }
}
