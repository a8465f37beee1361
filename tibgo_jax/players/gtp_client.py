"""Talking GTP to another program. sgfmill's controller has no time limit, so it could not report a hang."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Sequence
from typing import IO

_MAX_ANSWER_BYTES = 1 << 20


class EngineError(Exception):
    """The message reads on from the engine's name: "died during 'genmove black'"."""


class RefusedError(EngineError):
    """The engine is well, and answered with a GTP error."""


class GtpClient:
    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._timeout = timeout
        self._last_words = ""
        self._answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        pipe = subprocess.PIPE
        try:
            # In a session of its own, so that closing also ends whatever a wrapper script started.
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except OSError as error:
            raise EngineError(f"could not start: {error.strerror}") from None
        threading.Thread(target=self._read_answers, args=(self._process.stdout,), daemon=True).start()
        self._log_reader = threading.Thread(target=self._read_log, args=(self._process.stderr,), daemon=True)
        self._log_reader.start()

    def send(self, *words: str) -> str:
        shown = " ".join(words[:3])
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # a dead engine shows as the end of its output
            self._process.stdin.write(" ".join(words).encode() + b"\n")
            self._process.stdin.flush()
        try:
            answer = self._answers.get(timeout=self._timeout)
        except queue.Empty:
            raise EngineError(f"hung: no answer to '{shown}' in {self._timeout:g} s") from None
        if answer is None:
            self._log_reader.join(0.5)
            raise EngineError(f"died during '{shown}'" + (f": {self._last_words}" if self._last_words else ""))
        if answer.startswith("?"):
            raise RefusedError(f"refused '{shown}': {answer[1:200].strip()!r}")
        return answer[1:].strip()

    def knows(self, command: str) -> bool:
        try:
            return self.send("known_command", command) == "true"
        except RefusedError:
            return False

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(b"quit\n")
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            if hasattr(os, "killpg"):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()

    def _read_answers(self, stream: IO[bytes]) -> None:
        answer = b""
        with stream:
            while len(answer) < _MAX_ANSWER_BYTES and (line := stream.readline(_MAX_ANSWER_BYTES)):
                if answer and not line.strip():
                    self._answers.put(answer.decode(errors="replace"))
                    answer = b""
                elif answer or line.startswith((b"=", b"?")):  # a banner before the answer is skipped
                    answer += line
        self._answers.put(None)

    def _read_log(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(200):
                self._last_words = repr(line.decode(errors="replace").strip()) if line.strip() else self._last_words
