# The recipe for an hour, on every TPU chip that JAX finds. With none it is an error.
extends: base

hardware:
  accelerator: tpu
