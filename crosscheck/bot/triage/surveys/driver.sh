# PATTERN DAYS: all that can be learnt about the cards without asking the driver, which may hang.
pci() {
    [ -d /sys/bus/pci/devices ] || return 1
    for device in /sys/bus/pci/devices/*; do
        [ -r "$device/vendor" ] && read -r vendor <"$device/vendor" || continue
        case $vendor in 0x10de | 0x1002) ;; *) continue ;; esac
        read -r class <"$device/class"
        read -r model <"$device/device"
        driver=$(readlink "$device/driver") || driver=none
        echo "${device##*/} vendor $vendor model $model class $class driver ${driver##*/}"
    done
}

container() {
    [ -e /.dockerenv ] || [ -e /run/.containerenv ] || [ -e /run/systemd/container ] ||
        [ -d /run/secrets/kubernetes.io ]
}

part pci pci
part container container
part module cat /proc/driver/nvidia/version
part 'fabric manager' pgrep -lx nv-fabricmanage
part 'fabric manager version' nv-fabricmanager --version
kernel_log "$1" "$2"
