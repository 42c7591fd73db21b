# Source lines and returns: -L, a probe on a line, and %return.

ask -L {} libstdc++.so perf __cxa_throw __cxa_allocate_exception __cxa_begin_catch
ask -L {} librados.so perf op_submit handle_osd_map handle_osd_op_reply
# perf takes two minutes to list do_osd_ops.
for form in '' .plain; do
    ask -L {} "libjvm.so$form" perf resolve_field LinkResolver::resolve_invoke CollectedHeap::collect_as_vm_thread
    ask -L {} "ceph-osd$form" perf do_recovery handle_osd_map do_osd_ops
done

for place in :4 %return; do
    ask -D "{}$place" libstdc++.so perf __cxa_begin_catch __cxa_allocate_exception
    ask -D "{}$place" librados.so perf op_submit _calc_target _op_submit_with_budget
    ask -D "{}$place" libjvm.so.plain perf collect_as_vm_thread compile_method resolve_invoke
    ask -D "{}$place" ceph-osd.plain perf do_osd_ops do_recovery queue_transactions
done
