//! Packages, through the user's own clients, so that their mirrors and credentials apply.

mod client;
mod npm;
mod npmrc;
mod pin;
mod pip;

use std::fmt::Display;

use crate::model::{Error, PackageRequest, list};

fn no_version<'a>(package: &PackageRequest, known: impl Iterator<Item = &'a str>) -> Error {
    Error::missing(format!("no version fits `{}`", package.spelled()))
        .hint(format!("its versions are {}", list(known)))
}

fn too_new(package: &PackageRequest) -> Error {
    Error::missing(format!("no version of `{}` is as old as `min-age` asks", package.spelled()))
        .hint("wait, or ask for an exact version")
}

fn undated(package: impl Display, why: &str) -> Error {
    Error::new(format!("`min-age` cannot be enforced for {package}: {why}"))
        .hint("ask for an exact version")
}
