# Probe files, and changes to the kernel's list beside the kernel's own time for the same lines.

# Prints 200 qualified names, chosen at random among those of a program that can be probed.
choose_specs() {
    "$CXXPROBE" --no-index -x "$1" -F | grep -xE '\w+(::\w+)+' | shuf -n 300 --random-source="$1" >"$WORK/candidates"
    "$CXXPROBE" --no-index -x "$1" --from "$WORK/candidates" -D 2>&1 >/dev/null |
        sed -n "s|^$WORK/candidates:\([0-9]*\):.*|\1d|p" | sed -f - "$WORK/candidates" | sed -n 1,200p
}

# Two hundred specs should take at most twice the time of one.
for program in librados.so ceph-osd; do
    row "--from -D, 200 specs" "$program"
    is_chosen || continue
    choose_specs "$CORPUS/$program" >"$WORK/probes"
    EXPECT='^p:' first_use command "$CXXPROBE" -x "$CORPUS/$program" --from "$WORK/probes" -D
    row "--from -D, 1 spec" "$program"
    sed -i 1q "$WORK/probes"
    EXPECT='^p:' first_use command "$CXXPROBE" -x "$CORPUS/$program" --from "$WORK/probes" -D
done

sites=10000
group=bench_$$
list=/sys/kernel/tracing/uprobe_events

# usage: timed NAME COMMAND...
timed() {
    "$MEASURE" "$WORK/$1.times" "$TIME_LIMIT" "${@:2}" >/dev/null 2>&1
}

median_ms() {
    sort -n "$WORK/$1.times" | awk '{ run[NR] = $1 } END { print run[int(NR / 2) + 1] * 1000 }'
}

# usage: compare_with_kernel LABEL SPEC
# The kernel's own time is that of dd and cat on lines that are ready. Ours includes finding the sites.
compare_with_kernel() {
    local step ours kernel
    row "add, list and delete $sites sites" "$1"
    is_chosen || return 0
    rm -f "$WORK"/*.times
    "$CXXPROBE" -q --no-index -x "$WORK/steps.so" -D "$2" >"$WORK/additions"
    sed 's/^p/-/; s/ .*//' "$WORK/additions" | uniq >"$WORK/deletions"
    for _ in 1 2 3; do
        timed kernel-add dd if="$WORK/additions" of="$list" oflag=append conv=notrunc bs=1M
        timed kernel-list cat "$list"
        timed kernel-delete dd if="$WORK/deletions" of="$list" oflag=append conv=notrunc bs=1M
        timed add "$CXXPROBE" --no-index -x "$WORK/steps.so" "$2"
        timed list "$CXXPROBE" -l "$group:*"
        timed library-list "$DRIVER" probes "$group:*"
        timed delete "$CXXPROBE" -d "$group:*"
    done
    for step in add list delete; do
        ours=$(median_ms "$step") kernel=$(median_ms "kernel-$step")
        figure "$step $sites sites, $1" "$(awk -v ours="$ours" -v kernel="$kernel" \
            'BEGIN { printf "%.1f ms; the kernel alone %.1f ms (%.2fx)", ours, kernel, ours / kernel }')"
    done
    figure "list $sites sites, $1, through the library" "$(median_ms library-list) ms"
}

seq "$sites" | sed 's/.*/int step&(int n) { return n + &; }/' | gcc -g -shared -x c -o "$WORK/steps.so" -
"$CXXPROBE" -l "$group:*" # mounts tracefs
trap '"$CXXPROBE" -q -d "$group:*" || true' EXIT
compare_with_kernel "one event" "$group:steps=step*"
