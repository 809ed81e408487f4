# SERVICE PID FOLDER PROGRAM DAYS: print what changed lately, under headings. "?" marks what could not be read.
service=$1 pid=$2 folder=$3 program=$4 days=$5
clock=$(date '+%s %z')
printf '== clock\n%s\n' "$clock"

echo '== uptime'
{ read -r line </proc/uptime && echo "$line"; } 2>/dev/null || echo '?'

echo '== packages'
since=$(date -d "@$((${clock% *} - days * 86400))" +%Y-%m-%d 2>/dev/null)
set --
for log in /var/log/dpkg.log.1 /var/log/dpkg.log /var/log/dnf.rpm.log.1 /var/log/dnf.rpm.log; do
    [ ! -r "$log" ] || set -- "$@" "$log"
done
if [ $# = 0 ] || [ -z "$since" ]; then
    echo '?'
else
    awk -v since="$since" '$1 >= since && $3 ~ /^(install|upgrade|remove|(Installed|Upgrade|Downgrade|Erase):)$/' "$@" ||
        echo '?'
fi | tail -n 1000

# The process's own mappings tell where its packages are, whatever wrapper or container started it.
echo '== python'
sed -n "s#^[^/]*\(/.*/[a-z]*-packages\)/.*#/proc/$pid/root\1#p" "/proc/$pid/maps" 2>/dev/null | sort -u | {
    set --
    while read -r site; do set -- "$@" "$site"; done
    if [ $# = 0 ]; then
        for site in "${program%/bin/*}"/lib/python3*/*-packages "${program%/bin/*}"/local/lib/python3*/*-packages; do
            [ ! -d "$site" ] || set -- "$@" "$site"
        done
    fi
    if [ -r "$1" ]; then
        find "$@" -maxdepth 1 -name '*.dist-info' \
            \( -mtime "-$days" -o -name 'sglang-*' -o -name 'vllm-*' -o -name 'torch-*' \) -exec stat -c '%Y %n' {} +
    else
        echo '?'
    fi
}

# The reflog tells when the checkout moved, and reading it runs nothing from the repository's config.
echo '== commits'
if cd -P "/proc/$pid/cwd" 2>/dev/null || cd -P "${folder:-/}" 2>/dev/null; then
    while [ ! -e .git ] && [ "$PWD" != / ] && cd -P .. 2>/dev/null; do :; done
    git=.git
    [ ! -f .git ] || git=$(sed -n 's/^gitdir: //p' .git)
    if [ -r "$git/logs/HEAD" ]; then
        tail -n 5 "$git/logs/HEAD" | sed 's/^[0-9a-f]* \(.......\)[^>]*> \([0-9]*\) [-+0-9]*[[:space:]]*/\2 \1 /'
    elif [ -e .git ]; then
        echo '?'
    fi
else
    echo '?'
fi

echo '== fixes'
fixes=${XDG_STATE_HOME:-$HOME/.local/state}/crosscheck/$service/changes
if cd "$fixes" 2>/dev/null; then
    find . -name journal -mtime "-$days" -exec grep -H -e ' begun' -e ' ended ' {} +
elif [ -e "$fixes" ]; then
    echo '?'
fi
exit 0
