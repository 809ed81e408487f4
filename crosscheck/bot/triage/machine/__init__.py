"""The first look at a host's disks, memory, kernel and ports."""
