# From a plain name to its probe definitions.

ask -D {} libstdc++.so perf,lldb,gdb is_open pubsync sungetc
for form in '' .plain; do
    ask -D {} "librados.so$form" perf,lldb,gdb aio_operate aio_flush aio_cancel pool_create
    ask -D {} "python3.11$form" perf,lldb,gdb PyList_Append PyDict_SetItem PyTuple_New PyLong_AsLong
    ask -D {} "libjvm.so$form" perf,lldb,gdb is_gc_active compile_method collect_as_vm_thread resolve_invoke
    ask -D {} "ceph-osd$form" perf,lldb,gdb do_osd_ops handle_osd_map do_recovery queue_transactions
done
ask -D {} wb_command perf,lldb,gdb getNumberOfNodes getNumberOfTriangles computeNormals
ask -D {} librbd.so perf,lldb,gdb snap_create snap_rollback aio_discard flatten
ask -D {} clang-large lldb,perf,gdb settle simulate cheapest cancel
ask -D {} split-large lldb,perf,gdb settle simulate cheapest cancel
