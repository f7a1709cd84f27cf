//! Scanning a skill's files for what a reviewer should look at.
