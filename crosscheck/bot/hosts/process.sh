# PID_COMMAND: print a process id, its arguments and its environment, with byte 036 between the three.
pid=$(eval "$1" 2>/dev/null | sed -n '1s/^ *\([0-9]*\).*/\1/p')
[ "${pid:-0}" != 0 ] || exit 0
printf '%s\036' "$pid"
if [ -d /proc/self ]; then
    cat "/proc/$pid/cmdline" 2>/dev/null
    printf '\036'
    cat "/proc/$pid/environ" 2>/dev/null
else
    ps -ww -o args= -p "$pid" | grep -v '<defunct>' | tr ' \n' '\000\000'
fi
exit 0
