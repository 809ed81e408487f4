"""Runs the embedded Valkey for as long as some Crosscheck process uses it, however they end.

A program of its own: `keeper.py USERS_LOCK KEEPER_LOCK_FD SERVER ARGUMENT...`. Each user holds a shared
lock on USERS_LOCK, so the exclusive lock comes free when the last of them has gone.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
import time


def main(users_lock: str, keeper_lock: str, *command: str) -> int:
    unused = threading.Event()

    def await_last_user() -> None:
        fcntl.flock(os.open(users_lock, os.O_RDONLY), fcntl.LOCK_EX)
        unused.set()

    threading.Thread(target=await_last_user, daemon=True).start()
    while True:
        # The server holds the keeper's lock too, so that no second one opens its files if we are killed.
        server = subprocess.Popen(command, pass_fds=[int(keeper_lock)])
        while server.poll() is None and not unused.wait(0.25):
            pass
        if unused.is_set():
            server.terminate()
            return server.wait()
        if server.returncode != -signal.SIGKILL:
            return server.returncode
        time.sleep(0.25)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
