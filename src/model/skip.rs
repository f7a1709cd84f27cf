//! An item of `skip`: a version or a commit that is never picked.

use std::str::FromStr;

use super::{Error, ObjectId, Result, Rev, parse_version};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skip(String);
checked_text!(Skip);

impl Skip {
    pub fn is_version(&self) -> bool {
        parse_version(&self.0).is_some()
    }

    /// Seven digits may be either a version or the start of a commit, and are taken for both.
    pub fn names(&self, version: Option<&str>, commit: Option<ObjectId>) -> bool {
        let is_version =
            self.is_version() && parse_version(&self.0) == version.and_then(parse_version);
        let rev = self.0.parse::<Rev>().ok();
        is_version
            || rev.zip(commit).is_some_and(|(rev, it)| it.to_string().starts_with(rev.as_str()))
    }
}

impl FromStr for Skip {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if parse_version(text).is_none() && text.parse::<Rev>().is_err() {
            return Err(Error::new(format!("`{text}` is neither a version nor a commit"))
                .hint("write one like \"2.3.0\", or 7 to 40 hex digits"));
        }
        Ok(Self(text.to_owned()))
    }
}
