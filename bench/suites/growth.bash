# One question on a usual job, and on one of about ten times its size.

# on_both WHAT SIZE PROGRAM LARGER_SIZE LARGER_PROGRAM WORD...
on_both() {
    row "$1" "$3, $5"
    is_chosen || return 0
    read_ahead "$CORPUS/$3"
    read_ahead "$CORPUS/$5"
    growth "$2" "$CXXPROBE" -x "$CORPUS/$3" "${@:6}"
    growth "$4" "$CXXPROBE" -x "$CORPUS/$5" "${@:6}"
}

on_both "Units of DIEs: -D unit0001::settle" 30 clang-tenth 300 clang-large -D unit0001::settle
on_both "Sites of one name: -D all=vector::size" lines clang-tenth lines clang-large -D all=vector::size
on_both "Names: -F" lines librados.so.plain lines ceph-osd.plain -F
on_both "Sites: -D all=*" lines librados.so.plain lines ceph-osd.plain -D 'all=*'

# Prints qualified names, chosen at random among those of a program that can be probed.
choose_specs() {
    "$CXXPROBE" --no-index -x "$1" --no-inlines -F | grep -xE '\w+(::\w+)+' | shuf -n 3000 --random-source="$1" >"$WORK/candidates"
    { "$CXXPROBE" --no-index -x "$1" --from "$WORK/candidates" -D 2>&1 >/dev/null || true; } |
        sed -n "s|^$WORK/candidates:\([0-9]*\):.*|\1d|p" | sed -f - "$WORK/candidates"
}

# specs PROGRAM COUNT LARGER_COUNT
specs() {
    local count
    row "Specs: --from -D" "$1"
    is_chosen || return 0
    [[ -e $WORK/specs ]] || choose_specs "$CORPUS/ceph-osd.plain" >"$WORK/specs"
    for count in "${@:2}"; do
        head -n "$count" "$WORK/specs" >"$WORK/probes"
        growth "$(wc -l <"$WORK/probes")" "$CXXPROBE" -x "$CORPUS/$1" --from "$WORK/probes" -D
    done
}

specs ceph-osd 1 200
specs ceph-osd.plain 200 2000

row "Addresses: addr2line" librados.so.plain
for count in 20000 200000; do
    "$BENCH/addresses" "$CORPUS/librados.so.plain" "$count" >"$WORK/addresses"
    INPUT=$WORK/addresses growth "$count" "$CXXPROBE" addr2line -aif -e "$CORPUS/librados.so.plain"
done

row "Samples: report" split
for count in 100000 1000000; do
    is_chosen || continue
    record_faults "$count" "$WORK/split.data"
    growth "$count" "$CXXPROBE" report -i "$WORK/split.data"
done
