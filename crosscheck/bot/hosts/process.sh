# PID_COMMAND: print a process id, its vital signs, its arguments and its environment, with byte 036 between them.
pid=$(eval "$1" 2>/dev/null | sed -n '1s/^ *\([0-9]*\).*/\1/p')
[ "${pid:-0}" != 0 ] || exit 0
printf '%s\036' "$pid"
if [ -d /proc/self ]; then
    date +%s
    cat /proc/uptime "/proc/$pid/stat" "/proc/$pid/limits" 2>/dev/null
    set -- "/proc/$pid/fd/"*
    case $1 in *'*') ;; *) echo "Open files $#" ;; esac
    printf '\036'
    cat "/proc/$pid/cmdline" 2>/dev/null
    printf '\036'
    cat "/proc/$pid/environ" 2>/dev/null
else
    printf '\036'
    ps -ww -o args= -p "$pid" | grep -v '<defunct>' | tr ' \n' '\000\000'
fi
exit 0
