- id: gridcheck
  name: gridcheck
  description: Check that each Metal launch covers its output
  entry: gridcheck check
  language: python
  # A commit that only deletes a kernel passes no file to a hook, so gridcheck finds what changed by itself.
  always_run: true
  pass_filenames: false
  # The count of unknown launches is worth seeing when the hook passes.
  verbose: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
