# The processes that hold GPU memory, and their ancestors.
holders() {
    answer=$(nvidia-smi --query-compute-apps=gpu_bus_id,pid,used_gpu_memory --format=csv 2>&1)
    status=$?
    printf '%s\n' "$answer"
    lineage $(printf '%s\n' "$answer" | sed -n 's/^[^,]*, \([0-9][0-9]*\),.*/\1/p')
    return $status
}

stuck_queries >/dev/null || part holders holders
