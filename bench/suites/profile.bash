# From a recording to its stacks. perf 6.1 gives inlined frames only to DWARF call chains.

# read_recording script|report PROGRAM WHAT [PERF_OPTION...]
read_recording() {
    local data=$WORK/$2.data
    row "$1, $3" "$2"
    EXPECT='\(inlined\)' ours command "$CXXPROBE" "$1" -i "$data"
    ours library "$DRIVER" "$1" "$data"
    EXPECT='main|start_thread' peer perf perf "$1" -i "$data" "${@:4}"
}

java=("$CORPUS"/root/usr/lib/jvm/java-17-openjdk-*/bin/java)
perf record -q -N --no-bpf-event -e cpu-clock -F 1000 -m 1024 --call-graph dwarf -o "$WORK/libjvm.so.data" \
    "${java[0]}" -Xcomp -XX:-TieredCompilation -version 2>/dev/null
what="$(perf script -i "$WORK/libjvm.so.data" -F tid | wc -l) DWARF samples of a JVM"
read_recording script libjvm.so "$what" --inline
read_recording report libjvm.so "$what" --inline --stdio

record_faults 100000 "$WORK/split.data"
read_recording script split "100,000 frame-pointer samples"
read_recording report split "100,000 frame-pointer samples" --stdio
record_faults 1000000 "$WORK/split.data"
read_recording report split "1,000,000 frame-pointer samples" --stdio
