"""The `tibgo` command. Modules import JAX late, so that help and errors come at once."""
