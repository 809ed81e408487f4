# SECONDS COMMAND: run a read at low priority. The host keeps both limits, since a closed channel ends nothing.
export PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat SYSTEMD_COLORS=0 NO_COLOR=1 PATH="$PATH:/usr/sbin:/sbin"
has() { command -v "$1" >/dev/null; }
seconds=$1

# `timeout` leads a process group that holds the whole pipeline. The first line of output names it.
set -- sh -c "exec 2>&1; echo \$PPID
$2"
# Not the idle class: on a busy disk a read could wait there for ever while it holds a lock.
if has ionice; then set -- ionice -t -c 2 -n 7 "$@"; fi
if has nice; then set -- nice -n 19 "$@"; fi
if has timeout; then set -- timeout -k 1 "$seconds" "$@"; fi

run() {
    "$@" <&3 3<&- 4>&- 5>&- &
    group=$!
    wait $group
    echo $? >&5
    if kill -TERM -$group; then sleep 1 && kill -KILL -$group; fi
}

# Unbuffered, or what came before a program that hangs in the kernel would never arrive.
relay() {
    read -r group
    if has stdbuf; then stdbuf -o0 head -c "$limit"; else head -c "$limit"; fi
    [ "$group" -gt 1 ] && kill -KILL "-$group"
}

exec 3<&0 4>&1
exit "$({ run "$@" | relay >&4; } 5>&1 2>/dev/null)"
