# SECONDS COMMAND: run a read at low priority. The host keeps both limits, since a closed channel ends nothing.
export PAGER=cat GIT_PAGER=cat SYSTEMD_PAGER=cat SYSTEMD_COLORS=0 NO_COLOR=1 PATH="$PATH:/usr/sbin:/sbin"
has() { command -v "$1" >/dev/null; }
seconds=$1

# The command reaches its shell through a pipe. In arguments or the environment, a search of processes would find it.
# `timeout` leads a process group that holds the whole pipeline. The first line of output names it.
script="exec 2>&$errors_to 7>&-; echo \$PPID
{ exec <&3 3<&-; $2
exit
}"
set -- sh
# Not the idle class: on a busy disk a read could wait there for ever while it holds a lock.
if has ionice; then set -- ionice -t -c 2 -n 7 "$@"; fi
if has nice; then set -- nice -n 19 "$@"; fi
if has timeout; then set -- timeout -k 1 "$seconds" "$@"; fi

run() {
    printf '%s\n' "$script" | "$@" 4>&- 5>&- 6>&- &
    group=$!
    wait $group
    echo $? >&5
    if kill -TERM -$group; then sleep 1 && kill -KILL -$group; fi
}

# Passes on what is sent to descriptor 7, with a mark before the first line that says something.
overhear() {
    while IFS= read -r line; do
        if [ -n "$line" ]; then printf '%s%s\n' "$mark" "$line" && exec cat; fi
        echo
    done
    [ -z "$line" ] || printf %s "$mark$line"
}

# Unbuffered, or what came before a program that hangs in the kernel would never arrive.
relay() {
    read -r group
    if has stdbuf; then stdbuf -o0 head -c "$limit"; else head -c "$limit"; fi
    [ "$group" -gt 1 ] && kill -KILL "-$group"
}

exec 3<&0 4>&1
exit "$({ { run "$@" 7>&1 >&6 | overhear; } 6>&1 | relay >&4; } 5>&1 2>/dev/null)"
