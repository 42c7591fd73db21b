# Changes to the kernel's list, on copies of the programs: beside perf probe, then beside the kernel's own time.

sites=10000
group=bench_$$
list=/sys/kernel/tracing/uprobe_events

delete_all() {
    "$CXXPROBE" -q -d "$group:*" || true
}

import_event() {
    delete_all
    "$CXXPROBE" -q --import "$WORK/exported"
}

# list_events WHAT PROGRAM
list_events() {
    row "$1" "$2"
    EXPECT=" \(on " ours command "$CXXPROBE" -l "$group:*"
    ours library "$DRIVER" -l "$group:*"
    EXPECT=" \(on " peer perf perf probe -l "$group:*"
}

# change PROGRAM NAME OTHER_NAME... Its four rows need each other, so ROWS chooses them by the first.
change() {
    local copy=$WORK/$1 spec="$group:event={}"
    row "add $2" "$@"
    is_chosen || return 0
    cp "$CORPUS/$1" "$copy"
    BEFORE=delete_all ours command "$CXXPROBE" -x "$copy" "$spec"
    BEFORE=delete_all ours library "$DRIVER" -a "$copy" "$spec"
    BEFORE=delete_all peer perf perf probe -x "$copy" "$spec"

    "$CXXPROBE" -q --no-index -x "$copy" --export "$WORK/exported" "$group:event=$2"
    import_event
    list_events "-l" "$1"
    delete_all
    HOME=$WORK/home perf probe -q -x "$copy" "$group:event=$2"
    list_events "-l, of perf's event" "$1"

    row "-d" "$1"
    BEFORE=import_event first_use command "$CXXPROBE" -d "$group:*"
    BEFORE=import_event first_use library "$DRIVER" -d "$group:*"
    BEFORE=import_event peer perf perf probe -d "$group:*"
    delete_all
}

# usage: timed NAME COMMAND...
timed() {
    "$TOOLS/measure" "$WORK/$1.times" "$TIME_LIMIT" "${@:2}" >/dev/null 2>&1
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
    seq "$sites" | sed 's/.*/int step&(int n) { return n + &; }/' | gcc -g -shared -x c -o "$WORK/steps.so" -
    "$CXXPROBE" -q --no-index -x "$WORK/steps.so" -D "$2" >"$WORK/additions"
    sed 's/^p/-/; s/ .*//' "$WORK/additions" | uniq >"$WORK/deletions"
    for _ in 1 2 3; do
        timed kernel-add dd if="$WORK/additions" of="$list" oflag=append conv=notrunc bs=1M
        timed kernel-list cat "$list"
        timed kernel-delete dd if="$WORK/deletions" of="$list" oflag=append conv=notrunc bs=1M
        timed add "$CXXPROBE" --no-index -x "$WORK/steps.so" "$2"
        timed list "$CXXPROBE" -l "$group:*"
        timed library-list "$DRIVER" -l "$group:*"
        timed delete "$CXXPROBE" -d "$group:*"
    done
    for step in add list delete; do
        ours=$(median_ms "$step") kernel=$(median_ms "kernel-$step")
        figure "$step $sites sites, $1" "$(awk -v ours="$ours" -v kernel="$kernel" \
            'BEGIN { printf "%.1f ms; the kernel alone %.1f ms (%.2fx)", ours, kernel, ours / kernel }')"
    done
    figure "list $sites sites, $1, through the library" "$(median_ms library-list) ms"
}

"$CXXPROBE" -l "$group:*" # mounts tracefs
trap delete_all EXIT
change libstdc++.so __cxa_throw __cxa_allocate_exception __cxa_begin_catch
change librados.so op_submit handle_osd_map handle_osd_op_reply
change ceph-osd do_osd_ops handle_osd_map do_recovery
compare_with_kernel "one event" "$group:steps=step*"
