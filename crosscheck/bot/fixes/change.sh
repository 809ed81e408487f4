# One change to one service, carried out by the host itself, so that it ends well even if the bot is gone.
#
#   SERVICE ID begin PID STOP START HEALTH_URL READY_TIMEOUT [PATH BEFORE AFTER]...
#   SERVICE ID decide keep|undo
#   SERVICE ID look
#
# Each prints the change's folder, the time, and the journal. A journal line is "TIME STEP [DETAIL]".
# Exit status 3 means that the change could not begin.
home=${XDG_STATE_HOME:-$HOME/.local/state}/crosscheck/$1
id=$2
change=$home/changes/$id
verb=$3
shift 3

# A symbolic link is made whole or not at all, so it serves as a value that can be set only once.
set_once() { ln -s "$2" "$1" 2>/dev/null; }
note() { echo "$(date +%s) $*" >>"$change/journal"; }
noted() { grep -qs "^[0-9]* $1" "$change/journal"; }
setting() { cat "$change/$1"; }
decided() { [ -L "$change/verdict" ]; }
gone() { ! alive "$1"; }
alive() { [ "${1:-0}" != 0 ] && kill -0 "$1" 2>/dev/null && ! grep -qs '^State:.Z' "/proc/$1/status"; }
boot() { cat /proc/sys/kernel/random/boot_id 2>/dev/null || :; }
service_pid() { eval "$(setting pid)" 2>/dev/null | sed -n '1s/^ *\([0-9]*\).*/\1/p'; }

# Background jobs ignore some signals, and the service should not inherit that.
control() {
    if env --default-signal true 2>/dev/null; then env --default-signal sh; else sh; fi <"$change/$1"
}

within() {
    deadline=$(($(date +%s) + $1))
    shift
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 0.2
    done
}

each_file() {
    for saved in "$change"/*.path; do
        [ ! -f "$saved" ] || "$1" "$(cat "$saved")" "${saved%.path}.before" "${saved%.path}.after" || return
    done
}

# The copy carries over owner and mode, and the rename means that nobody ever reads half a file.
replace() {
    new=${1%/*}/.crosscheck.$id
    cp -p "$1" "$new" && cat "$2" >"$new" && sync "$new" && mv -f "$new" "$1" && return
    rm -f "$new"
    return 1
}
unchanged() { cmp -s "$1" "$2"; }
write() { replace "$1" "$3"; }
restore() { cmp -s "$1" "$2" || { cmp -s "$1" "$3" && replace "$1" "$2"; }; }

# Either command may never return, as when it runs the server in the foreground.
restart() {
    old=$(service_pid)
    note "$1-stopping ${old:-0}"
    if [ -s "$change/stop" ]; then
        control stop &
        stopper=$!
        if ! within "$(setting ready_timeout)" gone "$old"; then
            note "$1-started 1 the stop command did not end process $old"
            return
        fi
        within 60 gone "$stopper"
    fi
    note "$1-starting"
    {
        control start
        note "$1-started $?"
    } &
}

healthy() {
    pid=$(service_pid)
    url=$(setting health_url)
    [ "$pid" != "$old" ] || return
    if [ -z "$url" ]; then
        alive "$pid"
    elif command -v curl >/dev/null; then
        curl -fs --noproxy '*' -m 25 -o /dev/null "$url"
    else
        no_proxy='*' python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1], timeout=25)' "$url"
    fi
}

finish() {
    note "ended $*"
    [ "$(readlink "$home/lock")" != "$id" ] || rm -f "$home/lock"
    exit 0
}

apply() {
    if ! set_once "$home/lock" "$id"; then
        (id=$(readlink "$home/lock") && change=$home/changes/$id && revive)
        finish refused "Another change to this service is under way."
    fi
    each_file unchanged || finish refused "The launch file changed after the plan was made."
    note writing || finish refused "The host has no room for the journal."
    sync "$change"/* "$change"
    if ! each_file write; then
        each_file restore
        finish refused "The launch file could not be written. Check the account's rights and the free space."
    fi
    restart apply
    # The bot decides. If it stays silent, a service that is down is undone, and one that is up is kept.
    within $(($(setting ready_timeout) + 5)) decided || { healthy && within 600 decided; }
    decided || { healthy && set_once "$change/verdict" keep; }
    conclude
}

conclude() {
    set_once "$change/verdict" undo
    [ "$(readlink "$change/verdict")" != keep ] || finish kept
    note undoing
    each_file restore || finish stuck "The launch file was edited by someone else meanwhile, or cannot be written."
    restart undo
    finish undone
}

# The runner was killed, or the host rebooted.
recover() {
    noted ended && finish "$(sed -n 's/^[0-9]* ended //p' "$change/journal" | head -n 1)"
    noted writing || finish refused "The change was interrupted before it wrote anything."
    old=0
    noted apply-starting && healthy && set_once "$change/verdict" keep
    conclude
}

detach() {
    boot >"$change/boot"
    (
        exec >>"$change/output" 2>&1
        cd "$HOME" && "$1"
    ) &
    echo $! >"$change/runner"
}

revive() {
    [ -L "$change/claim" ] || return
    runner=$(setting runner 2>/dev/null)
    if [ ! -f "$change/boot" ] || [ "$(setting boot)" = "$(boot)" ]; then
        if alive "$runner" || { [ -z "$runner" ] && alive "$(readlink "$change/claim")"; }; then return; fi
    fi
    if noted ended && [ "$(readlink "$home/lock")" != "$id" ]; then return; fi
    set_once "$change/revived-$runner" $$ && detach recover
}

save() {
    for name in pid stop start health_url ready_timeout; do
        printf %s "$1" >"$change/$name" || return
        shift
    done
    while [ $# -gt 0 ]; do
        printf %s "$2" >"$change/$#.before" && printf %s "$3" >"$change/$#.after" &&
            printf %s "$1" >"$change/$#.path" || return
        shift 3
    done
    note begun && boot >"$change/boot" && echo $$ >"$change/runner"
}

begin() {
    (umask 077 && mkdir -p "$change") || exit 3
    if set_once "$change/claim" $$; then
        save "$@" || { rm -rf "$change"; exit 3; }
        detach apply
    else
        [ -L "$change/claim" ] || exit 3
    fi
}

case $verb in
    begin) begin "$@" ;;
    decide) set_once "$change/verdict" "$1" ;;
    look) revive ;;
esac
printf '%s\n%s\n' "$change" "$(date +%s)"
cat "$change/journal" 2>/dev/null
exit 0
