# SECONDS COMMAND: run a read at low priority. The host keeps the time, since a closed channel ends nothing.
export PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat SYSTEMD_COLORS=0 NO_COLOR=1
seconds=$1
set -- sh -c "$2"
if command -v nice >/dev/null; then set -- nice -n 19 "$@"; fi
if command -v timeout >/dev/null; then set -- timeout -k 2 "$seconds" "$@"; fi
exec "$@"
