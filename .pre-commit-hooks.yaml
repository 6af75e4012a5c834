- id: gate-validate
  name: gate validate
  description: Report every problem in an agent gate's config and cases, with no model call.
  entry: gate validate
  language: python
  pass_filenames: false
  # A deleted prompt or world breaks a gate too, and pre-commit matches no deleted file.
  always_run: true
