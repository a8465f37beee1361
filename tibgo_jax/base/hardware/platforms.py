"""The platform that a program is traced for. Some steps have a form for each, and all forms give the same result.

`lax.platform_dependent` would trace and batch every form, which is a quarter of the time to trace a search.
"""

import contextlib
from collections.abc import Iterator

import jax

_TARGET = jax.make_user_context()  # None for JAX's default platform. `jax.jit` traces anew for each value.


def target() -> str:
    """Gives "cpu", "gpu" or "tpu": JAX's default platform, unless `targeting` names another."""
    return _TARGET.value or jax.default_backend()


@contextlib.contextmanager
def targeting(platform: str) -> Iterator[None]:
    """Has whatever is traced meanwhile take that platform's forms. It can also decorate a function."""
    with _TARGET(None if platform == jax.default_backend() else platform):
        yield
