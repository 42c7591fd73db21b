# Names beyond a plain word, and lists of functions. perf reads no qualified name and no split DWARF, and its -F has
# only the symbols, so lldb, which beats gdb, is the peer there. It takes minutes to list a large program.

# qualified PROGRAM NAME OTHER_NAME...
qualified() {
    local program=$CORPUS/$1
    row "-D $2" "$@"
    EXPECT='^p:' ours command "$CXXPROBE" -x "$program" -D '{}'
    ours library "$DRIVER" resolve "$program" '{}'
    EXPECT='^Breakpoint 1: (where|[0-9]+ loc)' peer lldb lldb-22 --no-lldbinit --batch -o 'breakpoint set -n {}' "$program"
}

# glob PROGRAM PREFIX OTHER_PREFIX...
glob() {
    local program=$CORPUS/$1
    row "-D $2*" "$@"
    EXPECT='^p:' ours command "$CXXPROBE" -x "$program" --max-probes=100000 -D '{}*'
    ours library "$DRIVER" resolve "$program" '{}*'
    EXPECT='^p:' peer perf perf probe -x "$program" --max-probes=100000 -D '{}*'
    EXPECT='^Breakpoint 1: (where|[0-9]+ loc)' peer lldb lldb-22 --no-lldbinit --batch -o 'breakpoint set -r ::{}' "$program"
}

# functions PROGRAM [WORD OTHER_WORD...]: all of them, or those with the word in their name.
functions() {
    local program=$CORPUS/$1 filter='*{}*'
    row "-F${2:+ *$2*}" "$@"
    EXPECT=:: ours command "$CXXPROBE" -x "$program" -F "$filter"
    ours library "$DRIVER" functions "$program" "$filter"
    EXPECT='match(es)? found' peer lldb lldb-22 --no-lldbinit --batch -o "image lookup -r -n ${2:-.}" "$program"
}

symbols() {
    local program=$CORPUS/$1
    row "-F --no-inlines" "$1"
    EXPECT=:: first_use command "$CXXPROBE" -x "$program" --no-inlines -F
    EXPECT=:: peer perf perf probe -x "$program" -F
}

everything() {
    local program=$CORPUS/$1
    row "-D *" "$1"
    EXPECT='^p:' first_use command "$CXXPROBE" -x "$program" --max-probes=10000000 -D '*'
    first_use library "$DRIVER" resolve "$program" '*'
    EXPECT='^Breakpoint 1: [0-9]+ loc' peer lldb lldb-22 --no-lldbinit --batch -o 'breakpoint set -r .' "$program"
}

qualified librados.so Objecter::op_submit Objecter::handle_osd_map IoCtxImpl::aio_read RadosClient::connect
qualified libjvm.so CompileBroker::compile_method Universe::heap LinkResolver::resolve_invoke G1CollectedHeap::collect
qualified split-large 'Book<0>::cancel' 'Book<1>::cancel' 'Book<2>::cheapest'
glob librados.so aio_ pool_ selfmanaged_ handle_
functions libstdc++.so
functions librados.so aio_ pool_ watch snap
symbols ceph-osd
everything libstdc++.so
