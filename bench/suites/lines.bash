# Source lines and returns: -L, a probe on a line, and %return.

# The packages hold no sources, so both tools read stand-ins that are long enough.
mkdir -p "$WORK/sources"
for file in PrimaryLogPG.cc OSD.cc collectedHeap.cpp linkResolver.cpp; do
    seq -f '    statement(%g);' 16000 >"$WORK/sources/$file"
done

# lines PROGRAM NAME OTHER_NAME...
lines() {
    local program=$CORPUS/$1
    row "-L $2" "$@"
    EXPECT='^ +0  ' ours command "$CXXPROBE" -x "$program" -s "$WORK/sources" -L '{}'
    ours library "$DRIVER" lines "$program" '{}' "$WORK/sources"
    EXPECT='^ +0  ' peer perf perf probe -x "$program" -s "$WORK/sources" -L '{}'
}

# point PROGRAM SPEC OTHER_SPEC...
point() {
    local program=$CORPUS/$1
    row "-D $2" "$@"
    EXPECT='^p:' ours command "$CXXPROBE" -x "$program" -D '{}'
    ours library "$DRIVER" resolve "$program" '{}'
    EXPECT='^[pr]:' peer perf perf probe -x "$program" -D '{}'
}

# perf takes two minutes to list do_osd_ops.
for form in '' .plain; do
    lines "ceph-osd$form" do_recovery handle_osd_map do_osd_ops
    lines "libjvm.so$form" resolve_field LinkResolver::resolve_invoke CollectedHeap::collect_as_vm_thread
done
point ceph-osd.plain do_osd_ops:4 do_recovery:4 queue_transactions:4
point libjvm.so.plain collect_as_vm_thread:4 compile_method:4 resolve_invoke:4
point ceph-osd.plain do_osd_ops%return do_recovery%return handle_osd_map%return
point libjvm.so.plain collect_as_vm_thread%return resolve_field%return resolve_method%return
