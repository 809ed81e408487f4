# vet HOW SKIPPED PATH...: refuse a path that leads to a secret or a special file.
# HOW is `file`, `search` for a program that descends but passes over the SKIPPED names, or `walk` for one that cannot.
vet() (
    how=$1 skipped=$2 here=$(pwd -P)
    shift 2
    for given; do
        case $given in /*) path=$given ;; *) path=$here/$given ;; esac
        [ -e "$path" ] || continue
        [ -d "$path" ] || ! is_skipped "$path" || continue
        follow "$path"
        [ -d "$path" ] || continue
        case $how in search) look_below ;; walk) walk || exit ;; esac
    done
)

is_skipped() {
    set -f
    for name in $skipped; do
        case ${1##*/} in $name) set +f; return 0 ;; esac
    done
    set +f
    return 1
}

# Sets `real`. Only a link costs a process, so that a glob of thousands stays quick.
follow() {
    real=$1
    while :; do
        ! is_secret "$real" || refuse secret "$given"
        if [ -d "$real" ]; then
            cd -P "$real" 2>/dev/null || return 0
            real=$PWD
        else
            cd -P "${real%/*}/" 2>/dev/null || return 0
            real=${PWD%/}/${real##*/}
        fi
        case $real in //*) real=${real#/} ;; esac
        ! is_secret "$real" || refuse secret "$given"
        is_ordinary "$real" || ! is_special "$real" || refuse special "$given"
        [ -L "$real" ] || break
        target=$(readlink "$real" && echo .) || return 0
        case $target in /*) real=${target%??} ;; *) real=${PWD%/}/${target%??} ;; esac
    done
    [ -f "$real" ] || [ -d "$real" ] || [ "$real" = /dev/null ] || [ ! -e "$1" ] || refuse special "$given"
}

look_below() {
    [ "$real" = "${given%/}" ] || is_ordinary "$real" || ! holds_special "$real" || refuse special "$given"
    for place in $secret_paths; do
        case $place in "${real%/}"/*) [ ! -e "$place" ] || is_skipped "$place" || refuse secret "$place" ;; esac
    done
}

walk() {
    is_ordinary "$real" || ! holds_special "$real" || refuse special "$given"
    # A name with a line break in it arrives in pieces, which cannot be followed.
    find -L "$real" -name '*
*' -exec echo unlistable \; -o -print 2>/dev/null | while IFS= read -r given; do
        case $given in /*) follow "$given" ;; *) refuse special "$path" ;; esac
    done
}
