//! Other tools' files, read so that a project can move in at the versions it has.
