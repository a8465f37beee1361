"""The same as `tibgo eval`."""

import sys

from tibgo_jax.cli.main import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
