# Names beyond a plain word, and lists of functions. perf reads no qualified name and no split DWARF, and its -F has
# only the symbols, so lldb, which beats gdb, is the peer there.

ask -D {} librados.so lldb Objecter::op_submit Objecter::handle_osd_map IoCtxImpl::aio_read RadosClient::connect
ask -D {} libjvm.so lldb CompileBroker::compile_method Universe::heap LinkResolver::resolve_invoke G1CollectedHeap::collect
ask -D {} split-large lldb 'Book<0>::cancel' 'Book<1>::cancel' 'Book<2>::cheapest'

ask -D '{}*' libstdc++.so perf,lldb __cxa_guard_ __cxa_vec_ pubseek
ask -D '{}*' librados.so lldb,perf aio_ pool_ selfmanaged_ handle_
ask -D '{}*' ceph-osd perf,lldb do_osd_ handle_pg_ do_recov

ask -F {} libstdc++.so lldb '*'
ask -F '*{}*' librados.so lldb aio_ pool_ watch snap
ask -F '*{}*' ceph-osd lldb do_osd_ handle_pg_ do_recov

# cxxprobe also looks for the nearest names.
REFUSAL='not found|no locations' ask -D {} librados.so perf,lldb aio_opertae aio_flsuh pool_craete
REFUSAL='not found|no locations' ask -D {} ceph-osd perf,lldb do_osd_opz handle_osd_mpa do_recovrey

for program in libstdc++.so ceph-osd; do
    row "-F --no-inlines" "$program"
    EXPECT=:: first_use command "$CXXPROBE" -x "$CORPUS/$program" --no-inlines -F
    EXPECT=:: peer perf perf probe -x "$CORPUS/$program" -F
done

program=$CORPUS/libstdc++.so
row "-D *" libstdc++.so
EXPECT='^p:' first_use command "$CXXPROBE" -x "$program" -D '*'
first_use library "$DRIVER" -D "$program" '*'
EXPECT='^Breakpoint 1: [0-9]+ loc' peer lldb lldb-22 --no-lldbinit --batch -o 'breakpoint set -r .' "$program"
