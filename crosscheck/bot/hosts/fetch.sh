# PATH: print where the file really is, on one line, and then its bytes.
path=$1
[ -f "$path" ] && [ -r "$path" ] || { echo "there is no readable file at $path"; exit 1; }
while [ -L "$path" ]; do
    target=$(readlink "$path")
    case $target in
        /*) path=$target ;;
        *) path=${path%/*}/$target ;;
    esac
done
printf '%s/%s\n' "$(cd "${path%/*}/" && pwd -P)" "${path##*/}"
cat "$path"
