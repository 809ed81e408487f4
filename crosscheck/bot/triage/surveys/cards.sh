# FIELDS: ask nvidia-smi about each card. One unknown field fails a query, so it is renamed or dropped.
fields=$1

cards() {
    while :; do
        answer=$(nvidia-smi "--query-gpu=$fields" --format=csv 2>&1)
        status=$?
        unknown=$(printf '%s\n' "$answer" | sed -n 's/^Field "\([A-Za-z_.]*\)" is not a valid field.*/\1/p' | head -n 1)
        case $unknown in
            '') break ;;
            clocks_event_reasons.*) fewer=$(echo "$fields" | sed s/clocks_event_/clocks_throttle_/g) ;;
            *) fewer=$(echo "$fields," | sed "s/,$unknown,/,/; s/,\$//") ;;
        esac
        [ "$fewer" != "$fields" ] || break
        fields=$fewer
    done
    printf '%s\n' "$answer"
    return $status
}

if stuck=$(stuck_queries); then
    part stuck echo "$stuck"
    exit 0
fi
part cards cards
case $fields in
    *remapped_rows*) ;;
    *) part rows nvidia-smi --query-remapped-rows=gpu_bus_id,remapped_rows.pending,remapped_rows.failure --format=csv ;;
esac
