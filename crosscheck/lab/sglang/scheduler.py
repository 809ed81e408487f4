"""Requests take time, and past `--max-running-requests` they queue."""

import threading
import time
from collections import Counter
from pathlib import Path

REQUEST_SECONDS = 0.03
REPLY_TOKENS = 16
STALL = Path("stall")
"""While a file of this name is in the working folder no request advances, though /health stays green."""


class Scheduler:
    def __init__(self, most_running: int) -> None:
        self._most_running = most_running
        self._slots = threading.Semaphore(most_running)
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()

    def run(self) -> None:
        self._count(queued=1)
        with self._slots:
            self._count(queued=-1, running=1)
            time.sleep(REQUEST_SECONDS)
            while STALL.exists():
                time.sleep(REQUEST_SECONDS)
            self._count(running=-1, tokens=REPLY_TOKENS)

    def metrics(self, model: str) -> str:
        with self._lock:
            counts = self._counts.copy()
        samples = [
            ("num_queue_reqs", "gauge", counts["queued"]),
            ("num_running_reqs", "gauge", counts["running"]),
            ("token_usage", "gauge", counts["running"] / self._most_running / 2),
            ("generation_tokens_total", "counter", counts["tokens"]),
        ]
        return "".join(
            f'# TYPE sglang:{name} {kind}\nsglang:{name}{{model_name="{model}"}} {float(value)}\n'
            for name, kind, value in samples
        )

    def _count(self, **changes: int) -> None:
        with self._lock:
            self._counts.update(changes)
