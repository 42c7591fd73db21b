# From a name to its probe definitions. The debuggers do the same search to set a breakpoint.

# resolve PROGRAM NAME OTHER_NAME...
resolve() {
    local program=$CORPUS/$1
    row "-D $2" "$@"
    EXPECT='^p:' ours command "$CXXPROBE" -x "$program" -D '{}'
    ours library "$DRIVER" resolve "$program" '{}'
    EXPECT='^p:' peer perf perf probe -x "$program" --max-probes=100000 -D '{}'
    EXPECT='^Breakpoint 1: (where|[0-9]+ loc)' peer lldb lldb-22 --no-lldbinit --batch -o 'breakpoint set -n {}' "$program"
    EXPECT='^Breakpoint 1 at' peer gdb gdb -nx --batch -ex 'break {}' "$program"
}

resolve libstdc++.so is_open pubsync sungetc
for form in '' .plain; do
    resolve "librados.so$form" aio_operate aio_flush aio_cancel pool_create
    resolve "python3.11$form" PyList_Append PyDict_SetItem PyTuple_New PyLong_AsLong
    resolve "libjvm.so$form" is_gc_active compile_method collect_as_vm_thread resolve_invoke
    resolve "ceph-osd$form" do_osd_ops handle_osd_map do_recovery queue_transactions
done
resolve wb_command getNumberOfNodes getNumberOfTriangles computeNormals
resolve clang-large settle simulate cheapest cancel
resolve split-large settle simulate cheapest cancel
