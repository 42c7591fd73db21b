# Probes with arguments, and -V.
# shellcheck disable=SC2016 # $params is for the probe

# values PROGRAM NAME OTHER_NAME...
values() {
    local program=$CORPUS/$1
    row "-D '$2 \$params'" "$@"
    EXPECT='^p:.*=%' ours command "$CXXPROBE" -x "$program" -D '{} $params'
    ours library "$DRIVER" resolve "$program" '{} $params'
    EXPECT='^p:.*=%' peer perf perf probe -x "$program" --max-probes=100000 -D '{} $params'

    row "-V $2" "$@"
    EXPECT='@<' ours command "$CXXPROBE" -x "$program" -V '{}'
    ours library "$DRIVER" variables "$program" '{}'
    EXPECT='@<' peer perf perf probe -x "$program" --max-probes=100000 -V '{}'
}

values libjvm.so compile_method collect_as_vm_thread resolve_invoke
values ceph-osd do_osd_ops handle_osd_map do_recovery queue_transactions
