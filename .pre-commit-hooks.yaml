# Both run the `skillpm` on PATH, which is the one that your agent programs start too.
- id: skillpm-lock
  name: skills.lock fits skills.toml
  entry: skillpm lock --check
  language: system
  # A patch or a skill in a local folder can make the lock stale too, wherever it lies.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: skillpm-sync
  name: skillpm sync
  entry: skillpm hook run --quiet
  language: system
  always_run: true
  pass_filenames: false
  # pre-commit hides what a hook that passes prints, and this one may name what it held back.
  verbose: true
  stages: [post-checkout, post-merge, post-rewrite]
  minimum_pre_commit_version: 3.2.0
