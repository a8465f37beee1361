# The recipe for ten minutes, with or without an accelerator.
extends: base
minutes: 10

hardware:
  accelerator: optional
