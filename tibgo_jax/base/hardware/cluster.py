"""Several processes training as one, through `jax.distributed`."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jax.experimental import multihost_utils

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware.config import Cluster

_HEARTBEAT_SECONDS = 30  # of silence, after which a process counts as dead
_LOOPBACK = ("127.", "localhost:", "[::1]:")


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    """Joins the other processes. Any fault inside ends this one at once, which the others then notice."""
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the trainer
    # Collectives wait for ever unless every process compiled the very same program, and the leader's callers differ.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    address = cluster.coordinator
    try:
        jax.distributed.initialize(
            address,
            cluster.processes,
            cluster.process_id,
            cluster_detection_method="deactivate" if address else None,
            heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
            # JAX would listen on every interface, even for a cluster within one machine.
            coordinator_bind_address=address if address and address.startswith(_LOOPBACK) else None,
        )
    except ValueError:
        raise UserError("JAX found no cluster: give --coordinator, --processes and --process-id") from None
    try:
        yield
    except BaseException as error:
        if isinstance(error, UserError):
            print(f"error: {error}", file=sys.stderr)
        elif isinstance(error, RuntimeError | ValueError | TimeoutError):  # as collectives and barriers fail
            cause = str(error).partition("\n")[0][:300]
            advice = "Start them all again to resume from the last checkpoint."
            print(f"error: another process of this run has stopped, or this one: {cause}\n{advice}", file=sys.stderr)
        else:
            traceback.print_exc()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(2 if isinstance(error, UserError) else 1)  # a normal exit would wait for the others


def is_leader() -> bool:
    """Whether this is the one process that writes logs and models."""
    return jax.process_index() == 0


def gather(values: Sequence[int]) -> np.ndarray:
    """uint32[processes, len(values)]. Every process must call it, so it is also a barrier."""
    own = np.array(values, np.uint32)
    return multihost_utils.process_allgather(own) if jax.process_count() > 1 else own[None]
