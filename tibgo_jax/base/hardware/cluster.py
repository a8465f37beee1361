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

_PATIENCE_SECONDS = 300  # for the coordinator's name to resolve, as JAX has it
_HEARTBEAT_SECONDS = 30  # of silence, after which a process counts as dead


@contextlib.contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    """Joins the other processes. Any fault inside ends this one at once, which the others then notice."""
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the trainer
    # Collectives wait for ever unless every process compiled the very same program, and the leader's callers differ.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        address = cluster.coordinator or _detected_coordinator()
        jax.distributed.initialize(
            address,
            cluster.processes,
            cluster.process_id,
            cluster_detection_method="deactivate" if cluster.coordinator else None,
            heartbeat_timeout_seconds=_HEARTBEAT_SECONDS,
            # JAX would listen on every interface, and its service asks for no password.
            coordinator_bind_address=os.environ.get("JAX_COORDINATOR_BIND_ADDRESS") or address,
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


def _detected_coordinator() -> str | None:
    """What `initialize` would find. JAX has no public way to ask, nor to have it listen there alone."""
    from jax._src.clusters import ClusterEnv

    given = os.environ.get("JAX_COORDINATOR_ADDRESS")
    return given or ClusterEnv.auto_detect_unset_distributed_params(None, None, None, None, None, _PATIENCE_SECONDS)[0]


def is_leader() -> bool:
    """Whether this is the one process that writes logs and models."""
    return jax.process_index() == 0


def gather(values: Sequence[int]) -> np.ndarray:
    """uint32[processes, len(values)]. Every process must call it, so it is also a barrier."""
    own = np.array(values, np.uint32)
    return multihost_utils.process_allgather(own) if jax.process_count() > 1 else own[None]
