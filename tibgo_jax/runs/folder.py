"""The run folder: what lies where, and who may write to it. docs/runs.md gives the format. No JAX."""

import contextlib
import dataclasses
import datetime
import importlib.metadata
import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import yaml

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import NoModelError, UserError
from tibgo_jax.base.files import PARTIAL, check_format, exists, listing, local_path, write_atomically, writing
from tibgo_jax.base.plugins import Signatures
from tibgo_jax.base.settings import AUTO
from tibgo_jax.base.version import VERSION
from tibgo_jax.config import AUTO_KEYS, METHODS, SELF_PLAY, RunConfig, differences
from tibgo_jax.config_files import read_settings
from tibgo_jax.runs import models, pretrained

FORMAT_VERSION = 1
MODELS, RATED = "models", "rated"  # the folders of model files: one for each checkpoint, and one for each match
MAY_CHANGE_ON_RESUME = (
    "minutes",
    "total_minutes",
    "iterations",
    "checkpoints",
    "match",
    "hardware",
    "search.simulations",
    "search.candidates",
    "selfplay.doubling_iterations",
    "selfplay.restart_share",
    "selfplay.searched_share",
    "selfplay.keep_sekis",
    "replay.window_share",
    "replay.surprise_share",
    "replay.value_lambda",
    "learner.batch_size",
    "learner.learning_rate",
    "learner.warmup_updates",
    "learner.decay_updates",
    "learner.final_rate_share",
)
_SPREAD = "selfplay.komi_spread"  # may change too, but not to or from 0, at which the replay has no array for it
SAVING = ".saving"  # the suffix of the file beside a checkpoint that is being written
_LOCK = ".lock"
_PROBE = ".appending"
# What a start killed in its first moments leaves, and what file browsers drop into any folder.
_LITTER = {
    _LOCK,
    _PROBE,
    ".filelock-*",
    PARTIAL,
    ".DS_Store",
    "Thumbs.db",
    "desktop.ini",
    ".ipynb_checkpoints",
    "lost+found",
}
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "mctx", "chex", "orbax-checkpoint", "numpy")


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "RunFolder":
        """For a path that a user gave."""
        return cls(local_path(path))

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def _manifest(self) -> Path:
        return self.path / "run.json"

    @property
    def _config(self) -> Path:
        return self.path / "config.yaml"

    def is_run(self) -> bool:
        return exists(self._manifest)

    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            is_ours = manifest["format"] == "tibgo-jax run"
        except OSError as error:
            raise UserError(f"cannot read {self._manifest}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError):
            is_ours = False
        if not is_ours:
            raise UserError(f"{self.path} is not a tibgo-jax run, or its run.json is damaged")
        check_format(self.path, manifest.get("format_version"), FORMAT_VERSION)
        return manifest

    def config(self) -> RunConfig | None:
        """The settings that the run last started with; None where no run has started.

        They do not come from config.yaml, which people edit. A start that states none left them in its models.
        """
        if not self.is_run() or not (starts := self.manifest().get("starts")):
            return None
        recorded = starts[-1].get("config")
        if recorded is None and (saved := self.model_iterations()):
            with contextlib.suppress(UserError):
                recorded = models.read_any_model(self.model_path(saved[-1])).provenance.get("config")
        return self._parsed(recorded, self._manifest) if recorded else self._config_file()

    def config_to_go_on(self, *, reopens_sizes: bool = False) -> RunConfig | None:
        """config.yaml, in which what may change on resuming may have been edited.

        With `reopens_sizes`, for whatever hardware the run meets next: what it chose itself is `auto` again.
        """
        if (recorded := self.config()) is None:
            return None
        saved = self._config_file() if exists(self._config) else recorded
        saved = saved.filled({key: recorded.value_at(key) for key in saved.open_keys})
        if not reopens_sizes:
            return saved
        chosen = [key for key in self.manifest()["starts"][-1].get("chosen", []) if key in AUTO_KEYS]
        reopened = {key: AUTO for key in chosen if saved.value_at(key) == recorded.value_at(key)}
        is_bound = saved.hardware.accelerator in ("gpu", "tpu")
        return saved.with_values(reopened | ({"hardware.accelerator": "auto"} if is_bound else {}))

    def method(self) -> str:
        return str((self.manifest().get("starts") or [{}])[-1].get("method", SELF_PLAY))

    def how_to_go_on(self) -> str:
        """Advice for a run that cannot resume."""
        start = f"tibgo reinforce {self.path}" if self.method() == "reinforce" else f"--init-from {self.path}"
        return f"To go on from its weights, start a new run in another --run-dir with {start}"

    def check_accepts(self, config: RunConfig, method: str = SELF_PLAY, checksum: str | None = None) -> None:
        """Refuses a folder that holds something else: other files, or a run with another method or settings.

        `checksum` is that of what the run learns from, where it has a source.
        """
        if not self.is_run():
            with writing(self.path):
                if self.path.exists() and not all(any(map(entry.match, _LITTER)) for entry in self.path.iterdir()):
                    raise UserError(f"{self.path} is not empty and is not a run: choose another --run-dir")
        elif not self.has_checkpoint():
            # With nothing saved there is nothing to lose, so a corrected config may start afresh.
            manifest = self.manifest()
            has_resumed = any(start.get("iteration") for start in manifest.get("starts", []))
            if manifest.get("has_saved", has_resumed or exists(self.path / MODELS)):
                if not self.model_iterations():
                    raise UserError(f"{self.path} has lost its checkpoints and models: choose another --run-dir")
                raise UserError(f"{self.path} has models but no checkpoint to resume from. {self.how_to_go_on()}")
        elif self.method() != method:
            raise UserError(f"{self.path} is a run of `tibgo {self.method()}`: choose another --run-dir")
        elif checksum and (last := self.manifest()["starts"][-1]).get("checksum") != checksum:
            raise UserError(
                f"{self.path} began from {last.get('source')}, and what is given now differs: choose another --run-dir"
            )
        elif (saved := self.config()) and (edited := self.config_to_go_on()):
            if refused := _fixed_changes(saved, edited):
                advice = "Put that back, or start a new run from this file in another --run-dir."
                raise UserError("\n".join([f"{self._config} was edited, where a run cannot change:", *refused, advice]))
            if refused := _fixed_changes(saved, config):
                advice = (
                    f"Choose another --run-dir, or go on with the run's own: give --run-dir {self.path} and no config."
                )
                raise UserError("\n".join([f"{self.path} holds a run with other settings:", *refused, advice]))

    def signatures(self) -> Signatures:
        """Of its plug-ins at its last start. Empty until it has saved."""
        return self.manifest()["starts"][-1].get("signatures", {}) if self.has_checkpoint() else {}

    def devices(self) -> set[str]:
        """On which it has trained."""
        return {start["device"] for start in self.manifest()["starts"]}

    def check_code(self, now: Signatures) -> None:
        """Refuses to go on with plug-ins that compute something else than at the run's last start."""
        if now and (edited := plugins.changed(self.signatures(), now)):
            raise UserError(
                f"the {edited[0]} no longer computes what it did when {self.path} was trained: "
                "put its code back, or choose another --run-dir"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other trainers out. The system drops the lock when its process dies."""
        lock = filelock.FileLock(self.path / _LOCK)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except filelock.Timeout:
                raise UserError(f"another trainer is using {self.path}") from None
        try:
            self._check_appends()
            yield
        finally:
            lock.release()

    def _check_appends(self) -> None:
        """The logs need it, and should not be the first to find out, a compilation later."""
        probe = self.path / _PROBE
        with writing(self.path):
            probe.write_bytes(b".")
            try:
                with probe.open("ab") as file:
                    file.write(b".")
            except OSError as error:
                raise UserError(
                    f"cannot add to a file in {self.path}: {error.strerror}. "
                    "If rclone mounts it, give that `--vfs-cache-mode writes`."
                ) from None
            finally:
                probe.unlink()

    def record_start(self, config: RunConfig, iteration: int, device: str, origins: Mapping[str, Any]) -> None:
        saved = self.config()
        before = saved if saved and type(saved) is type(config) else config
        if not self.is_run():
            # First of all, so that whenever this start is killed, the folder is known to be ours.
            self._write_manifest([], has_saved=False)
        start = {
            "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "iteration": iteration,
            "device": device,
            "versions": {
                "tibgo-jax": VERSION,
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in _LIBRARIES},
            },
            "changes": {key: [str(old), str(new)] for key, old, new in differences(before, config)},
            **origins,
            "config": config.model_dump(mode="json"),
        }
        text = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        write_atomically(self._config, text.encode())
        self._write_manifest([*self.manifest().get("starts", []), start], has_saved=iteration > 0)

    def record_saved(self) -> None:
        """Call it once a checkpoint is whole. From then on, a folder without one has lost it."""
        if not (manifest := self.manifest()).get("has_saved"):
            self._write_manifest(manifest["starts"], has_saved=True)

    def model_path(self, iteration: int, shelf: str = MODELS) -> Path:
        return self.path / shelf / f"{iteration:06d}{models.SUFFIX}"

    def model_iterations(self, shelf: str = MODELS) -> list[int]:
        paths = [path for path in listing(self.path / shelf) if path.stem.isdecimal()]
        return sorted(int(path.stem) for path in paths if path == self.model_path(int(path.stem), shelf))

    def add_model(self, iteration: int, model: models.Model | models.ClassicModel, keep: int) -> None:
        path = self.model_path(iteration)
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, models.model_bytes(model))
            saved = self.model_iterations()
            for surplus in set(saved) - set(spread(saved, keep)):
                self.model_path(surplus).unlink()

    def add_rated(self, iteration: int, model: models.Model) -> None:
        path = self.model_path(iteration, RATED)
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, models.model_bytes(model))

    def thin_rated(self, keep: int) -> None:
        """Leaves `keep` that every checkpoint can go on with, and all later ones."""
        oldest = min(whole_checkpoints(self.checkpoints), default=0)
        with writing(self.path):
            for surplus in [each for each in self.model_iterations(RATED) if each <= oldest][:-keep]:
                self.model_path(surplus, RATED).unlink()

    def go_back_to(self, iteration: int) -> None:
        """Clears the way for the iterations after the checkpoint from which the run goes on.

        Their models are set aside, not deleted: it may be that their checkpoints were lost.
        """
        start = len(self.manifest()["starts"]) - 1
        with writing(self.path):
            for later in (self.model_path(each) for each in self.model_iterations() if each > iteration):
                later.replace(later.with_stem(f"{later.stem}-of-start-{start}"))
            for later in (self.model_path(each, RATED) for each in self.model_iterations(RATED) if each > iteration):
                later.unlink()
            for partial in self.path.glob(f"*/{PARTIAL}"):
                partial.unlink()

    def has_checkpoint(self) -> bool:
        return bool(whole_checkpoints(self.checkpoints))

    def _config_file(self) -> RunConfig:
        return self._parsed(read_settings(self._config), self._config)

    def _parsed(self, values: Any, source: Path) -> RunConfig:
        if (kind := METHODS.get(self.method())) is None or not isinstance(values, dict):
            raise UserError(f"{source} is damaged, or is from a later release")
        try:
            return kind.parse(kind.own_values(values))
        except UserError as error:
            raise UserError(f"{source}: {error}") from None

    def _write_manifest(self, starts: list[dict[str, Any]], *, has_saved: bool) -> None:
        manifest = {"format": "tibgo-jax run", "format_version": FORMAT_VERSION, "has_saved": has_saved}
        write_atomically(self._manifest, json.dumps(manifest | {"starts": starts}, indent=2).encode() + b"\n")


def _fixed_changes(saved: RunConfig, wanted: RunConfig) -> list[str]:
    """A line for each difference that a run cannot take up."""
    return [
        f"  {key}: the run has {before!r}, not {after!r}"
        for key, before, after in differences(saved, wanted)
        if after != AUTO and not {key, key.partition(".")[0]} & set(MAY_CHANGE_ON_RESUME)
        if key != _SPREAD or 0 in (before, after)
    ]


def whole_checkpoints(folder: Path) -> list[int]:
    """Their iterations, in order."""
    return sorted(int(path.name) for path in listing(folder) if path.name.isdecimal() and is_whole(path))


def is_whole(checkpoint: Path) -> bool:
    """The marker comes before the folder, and Orbax's own file after all the others."""
    return not exists(checkpoint.with_suffix(SAVING)) or exists(checkpoint / "commit_success.txt")


def spread(iterations: Sequence[int], count: int) -> list[int]:
    """Keeps `count` (two or more) of the sorted iterations: both ends, and as even gaps as dropping allows."""
    kept = list(iterations)
    while len(kept) > count:
        del kept[min(range(1, len(kept) - 1), key=lambda i: kept[i + 1] - kept[i - 1])]
    return kept


def find_model(name: str, size: int | None = None) -> Path:
    """The model file that `name` means: a shipped one, a file, a run's newest, `RUN@ITERATION`, or a checkpoint's.

    `size` chooses among the pretrained models.
    """
    if name == pretrained.NAME:
        return pretrained.path_for(size)
    if name in models.CLASSIC_KINDS:
        return pretrained.FOLDER / f"{name}{models.SUFFIX}"
    path = local_path(name)
    iteration = None
    if os.path.isfile(path):
        return path
    stem, _, suffix = str(path).rpartition("@")
    if not os.path.exists(path) and stem and suffix.isdecimal():
        path = Path(stem)
        iteration = int(suffix[:18])
    elif path.name.isdecimal() and path.parent.name == "checkpoints" and not RunFolder(path).is_run():
        path, iteration = path.parent.parent, int(path.name[:18])
    run = RunFolder(path)
    if not run.is_run():
        if os.path.exists(path):
            raise UserError(f"{path} is not a run: it has no run.json")
        raise NoModelError(f"no run or model file at {path}")
    run.manifest()
    saved = run.model_iterations()
    if not saved:
        raise UserError(f"{path} has saved no model yet")
    if iteration is not None and iteration not in saved:
        raise UserError(f"{path} has no model of iteration {iteration}; it has {', '.join(map(str, saved))}")
    return run.model_path(saved[-1] if iteration is None else iteration)
