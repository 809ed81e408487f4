# vet_git FOLDER: refuse a repository whose config sends working files through a program. Git LFS is switched off.
vet_git() {
    if LC_ALL=C git -c 'safe.directory=*' -C "$1" config --name-only --get-regexp '^filter\..*\.(clean|process)$' 2>/dev/null |
        LC_ALL=C grep -Eqv '^filter\.lfs\.(clean|process)$'; then
        refuse git "$1"
    fi
}

# as_owner FOLDER [NAME=VALUE...] git ARGUMENT...: leave root, since the owner could edit the config after it is vetted.
as_owner() (
    folder=$1 owner=
    shift
    if [ "$(id -u)" = 0 ]; then
        store=$(git -c 'safe.directory=*' -C "$folder" rev-parse --absolute-git-dir 2>/dev/null)
        owner=$(stat -Lc '--reuid=%u --regid=%g' -- "$store" "$folder" 2>/dev/null | grep -v -m1 'uid=0 ')
    fi
    [ -n "$owner" ] && setpriv $owner --clear-groups true 2>/dev/null || exec env "$@"
    # An owner whom one of root's folders shuts out can neither read the repository nor edit it.
    above=$(cd -P -- "$folder" && pwd)
    while [ -n "$above" ]; do
        [ ! -O "$above" ] || setpriv $owner --clear-groups test -x "$above" || exec env "$@"
        above=${above%/*}
    done
    exec setpriv $owner --clear-groups --no-new-privs env -i PATH="$PATH" "$@"
)
