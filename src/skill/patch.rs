//! Differences between two sets of files: showing, recording, applying and merging them.
