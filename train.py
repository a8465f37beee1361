"""The same as `tibgo train`."""

import sys

from tibgo_jax.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
