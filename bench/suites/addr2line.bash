# From addresses to their inlined frames. GNU addr2line and eu-addr2line are far slower than LLVM's, and are left out.

# translate PROGRAM COUNT ACTION
translate() {
    local program=$CORPUS/$1 INPUT=$WORK/addresses
    "$BENCH/addresses" "$program" "$2" >"$INPUT"
    row "$3" "$1"
    ours command "$CXXPROBE" addr2line -aif -e "$program"
    ours library "$DRIVER" frames "$program"
    peer llvm-addr2line llvm-addr2line-22 -aif -e "$program"
}

for program in libstdc++.so librados.so.plain ceph-osd.plain ceph-osd librbd.so wb_command.plain clang-large split-large; do
    translate "$program" 20000 "addr2line, 20,000 addresses"
done
for program in libstdc++.so librados.so ceph-osd.plain ceph-osd clang-large; do
    translate "$program" 1 "addr2line, one address"
done
