# The recipe for an hour, on every GPU that JAX finds. With none it is an error.
extends: base

hardware:
  accelerator: gpu
