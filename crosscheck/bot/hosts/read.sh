# SECONDS COMMAND: run a read at low priority. The host keeps the time, since a closed channel ends nothing.
export PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat SYSTEMD_COLORS=0 NO_COLOR=1
if command -v timeout >/dev/null; then
    exec timeout -k 2 "$1" nice -n 19 sh -c "$2"
fi
exec nice -n 19 sh -c "$2"
