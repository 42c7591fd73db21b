# From a recording to its stacks. perf 6.1 gives inlined frames only to DWARF call chains.

java=("$CORPUS"/root/usr/lib/jvm/java-17-openjdk-*/bin/java)
perf record -q -N --no-bpf-event -e cpu-clock -F 2000 -m 1024 --call-graph dwarf -o "$WORK/jvm.data" \
    "${java[0]}" -Xcomp -XX:-TieredCompilation -version 2>/dev/null
samples=$(perf script -i "$WORK/jvm.data" -F tid | wc -l)

row "script, $samples DWARF samples of a JVM" libjvm.so
EXPECT='\(inlined\)' ours command "$CXXPROBE" script -i "$WORK/jvm.data"
ours library "$DRIVER" samples "$WORK/jvm.data"
EXPECT='\(inlined\)' peer perf perf script --inline -i "$WORK/jvm.data"

row "report, $samples DWARF samples of a JVM" libjvm.so
EXPECT='\(inlined\)' ours command "$CXXPROBE" report -i "$WORK/jvm.data"
ours library "$DRIVER" report "$WORK/jvm.data"
EXPECT='\(inlined\)' peer perf perf report --stdio --inline -i "$WORK/jvm.data"

# Four page faults a round, and few distinct stacks: ten times the samples should take no more memory.
g++ -O2 -g -fno-omit-frame-pointer -o "$WORK/split" "$BENCH/../fixtures/profile/split.cpp"
for samples in 100,000 1,000,000; do
    perf record -q -N --no-bpf-event -m 512 -g -e page-faults -c 1 -o "$WORK/faults.data" "$WORK/split" $((${samples//,/} / 4))
    row "report, $samples frame-pointer samples" split
    EXPECT='heavy \(inlined\)' first_use command "$CXXPROBE" report -i "$WORK/faults.data"
    first_use library "$DRIVER" report "$WORK/faults.data"
    EXPECT='work::round' peer perf perf report --stdio -i "$WORK/faults.data"
done
