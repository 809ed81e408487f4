# PATTERN RANKS PORT...: memory, each engine rank's own /dev/shm, who listens on these ports, and the kernel log.
pattern=$1 ranks=$2
shift 2

shared_memory() {
    for pid in $(pgrep "$ranks"); do
        stat -f -c "$pid $(readlink "/proc/$pid/ns/mnt") block %S total %b free %a" "/proc/$pid/root/dev/shm"
    done 2>/dev/null
    stat -f -c "host - block %S total %b free %a" /dev/shm
}

listeners() {
    all=$(ss -ltnp) || return
    ours=$(for port; do printf '%s\n' "$all" | awk -v port=":$port\$" '$4 ~ port'; done)
    printf '%s\n' "$ours"
    lineage $(printf '%s\n' "$ours" | grep -o 'pid=[0-9]*' | cut -d= -f2)
}

part memory grep -E '^(Mem|Swap)' /proc/meminfo
part 'shared memory' shared_memory
part listeners listeners "$@"
kernel_log "$pattern" 1
