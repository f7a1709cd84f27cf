//! An item of `extends`: where a baseline is, and what it is called.

use crate::manifest::RawExtend;
use crate::model::{EntryTable, Error, Location, Request, Result, Spec, Subdir};
use crate::project::{LOCK, MANIFEST};

/// What stands between the names in `our-org/team > our-org/all`, the baseline of a baseline.
pub const THROUGH: &str = " > ";

#[derive(Clone, Debug)]
pub struct Extend {
    /// A repository or a path. A path has its `subdir` joined to it.
    pub location: Location,
    /// Its `subdir`, and its tag, branch or commit.
    pub request: Request,
}

impl Extend {
    pub fn check_all(items: &[RawExtend]) -> Result<Vec<Self>> {
        let mut all = Vec::<Self>::new();
        for item in items {
            let new = Self::check(item.clone())?;
            if all.iter().any(|old| old.name() == new.name()) {
                return Err(Error::new(format!("`{}` is there twice", new.name())).hint("keep one"));
            }
            all.push(new);
        }
        Ok(all)
    }

    fn check(raw: RawExtend) -> Result<Self> {
        let RawExtend { github, git, path, subdir, tag, branch, rev } = raw;
        let table =
            EntryTable { github, git, path, subdir, tag, branch, rev, ..Default::default() };
        let location = table.location()?.ok_or_else(|| {
            Error::new("a baseline must say where it is").hint("give it `github`, `git` or `path`")
        })?;
        let Spec { mut location, mut request, .. } =
            table.to_spec(&Spec::new(location, Request::default()))?;
        request.subdir.take_if(|subdir| subdir.is_root());
        if let Location::Path(path) = &mut location
            && let Some(subdir) = request.subdir.take()
        {
            *path = format!("{path}/{subdir}").parse()?;
        }
        Ok(Self { location, request })
    }

    /// As in `our-org/baseline`, or with a `subdir`, `our-org/baseline/web`.
    pub fn name(&self) -> String {
        match &self.request.subdir {
            Some(subdir) => format!("{}/{subdir}", self.location),
            None => self.location.to_string(),
        }
    }

    /// Its folder, its manifest and its lock: in its repository, or for a path, from the project.
    pub fn paths(&self) -> [String; 3] {
        let place = match &self.location {
            Location::Path(path) => path.to_string(),
            _ => self.request.subdir.as_ref().map_or_else(|| ".".to_owned(), Subdir::to_string),
        };
        match place.strip_suffix(".toml") {
            Some(stem) => {
                let folder = place.rsplit_once('/').map_or(".", |(folder, _)| folder);
                [folder.to_owned(), place.clone(), format!("{stem}.lock")]
            }
            None => [place.clone(), format!("{place}/{MANIFEST}"), format!("{place}/{LOCK}")],
        }
    }
}
