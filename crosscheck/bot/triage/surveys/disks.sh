# Space, inodes and mounts. Options are not printed, since those of a network mount may hold a password.
read_only() {
    awk '$4 ~ /(^|,)(ro|emergency_ro)(,|$)/ { print $2, $3 }' /proc/mounts
}

meant_writable() {
    [ ! -e /etc/fstab ] || awk '$1 !~ /^#/ && NF > 3 && $4 !~ /(^|,)ro(,|$)/ { print $2 }' /etc/fstab
}

part 'read only' read_only
part 'meant writable' meant_writable
part space df -Pkl
part inodes df -Pil
part 'network space' df -Pk -t nfs -t nfs4 -t cifs -t lustre -t ceph -t beegfs -t gpfs -t wekafs
