"""Runs the embedded Valkey for as long as some Crosscheck process uses it, however they end.

A program of its own: `keeper.py USERS_LOCK KEEPER_LOCK_FD SERVER ARGUMENT...`. Each user holds a shared
lock on USERS_LOCK, so the exclusive lock comes free when the last of them has gone.
"""

import fcntl
import os
import subprocess
import sys
import threading


def main(users_lock: str, keeper_lock: str, *command: str) -> int:
    # The server holds the keeper's lock too, so that no second one opens its files if we are killed.
    server = subprocess.Popen(command, pass_fds=[int(keeper_lock)])

    def stop_after_last_user() -> None:
        fcntl.flock(os.open(users_lock, os.O_RDONLY), fcntl.LOCK_EX)
        server.terminate()

    threading.Thread(target=stop_after_last_user, daemon=True).start()
    return server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
