"""The settings of training as one pytree, whose leaves are their numbers.

Everything else in them decides the program. So runs that differ only in numbers are traced and compiled once.
"""

import functools
from typing import Any

import jax
import numpy as np
from flax import struct

from tibgo_jax.base.settings import Options, Settings
from tibgo_jax.config import Config, LearnerConfig, ReplayConfig, SelfPlayConfig
from tibgo_jax.search.config import SearchConfig

_Fixed = tuple[tuple[str, ...], tuple[tuple[str, Any], ...]]  # the numbers' names, and the other fields


class PlaySettings(struct.PyTreeNode):
    search: SearchConfig
    selfplay: SelfPlayConfig
    replay: ReplayConfig


class LearnSettings(struct.PyTreeNode):
    learner: LearnerConfig
    replay: ReplayConfig


def of_iteration(config: Config) -> tuple[PlaySettings, LearnSettings]:
    """With NumPy scalars for leaves."""
    both = PlaySettings(config.search, config.selfplay, config.replay), LearnSettings(config.learner, config.replay)
    return jax.tree.map(lambda number: np.int32(number) if isinstance(number, int) else np.float32(number), both)


def _flatten(section: Settings) -> tuple[list[Any], _Fixed]:
    fields = dict(iter(section))
    names = tuple(section.data_names)
    return [fields.pop(name) for name in names], (names, tuple(fields.items()))


def _unflatten(kind: type[Settings], fixed: _Fixed, numbers: list[Any]) -> Settings:
    names, others = fixed
    return kind.model_construct(**dict(others), **dict(zip(names, numbers, strict=True)))


for _kind in (SearchConfig, SelfPlayConfig, ReplayConfig, LearnerConfig, Options):
    jax.tree_util.register_pytree_node(_kind, _flatten, functools.partial(_unflatten, _kind))
