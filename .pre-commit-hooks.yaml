# It runs the `skillpm` on PATH, which is the one that your agent programs start too.
- id: skillpm-lock
  name: skills.lock fits skills.toml
  entry: skillpm lock --check
  language: system
  # A patch or a skill in a local folder can make the lock stale too, wherever it lies.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

# No hook here syncs. pre-commit stashes uncommitted changes while a hook runs, so after a checkout it
# would undo an `add` that is not committed yet. `skillpm hook install` does that job.
