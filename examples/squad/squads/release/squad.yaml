name: Release notes
code: release
description: Writes the notes for the next release.
skills:
  - release-notes
  - house-style
  - word-count
  - skill-shelf
