# Probes with arguments, and -V.

# values PROGRAM NAME OTHER_NAME...
values() {
    # shellcheck disable=SC2016 # $params is for the probe
    EXPECT='^p:.*=%' ask -D '{} $params' "$1" perf "${@:2}"
    ask -V {} "$1" perf "${@:2}"
}

values libstdc++.so __cxa_throw __cxa_allocate_exception __cxa_begin_catch
values librados.so op_submit handle_osd_map handle_osd_op_reply
values libjvm.so compile_method collect_as_vm_thread resolve_invoke
values ceph-osd do_osd_ops handle_osd_map do_recovery queue_transactions
