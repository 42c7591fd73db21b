#!/usr/bin/env bats
# What script and report make of each kind of recording.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load profile

HEAVY=';main;work::rounds;work::round;work::outer;work::heavy$'

end_of_records() {
    od -An -tu8 -j40 -N16 perf.data | awk '{ print $1 + $2 }'
}

@test "each thread has its own name and stack" {
    for chain in "${CHAINS[@]}"; do
        record_tasks "$chain"
        assert_samples 2 '^worker;.*start_thread;in_thread;touch$'
    done
}

@test "a child has its parent's code until exec, and then its own" {
    for chain in "${CHAINS[@]}"; do
        record_tasks "$chain"
        assert_samples 3 '^tasks;.*main;in_child;touch$'
        assert_samples 4 '^second;.*main;after_exec;touch$'
        assert_equal "$(cxxprobe script | grep -o ' after_exec+.*' | sed 's/.* //' | sort -u)" "($PROGRAMS/second)"
    done
}

@test "a library that takes another's place gets its own names" {
    for chain in "${CHAINS[@]}"; do
        record_tasks "$chain"
        assert_samples 5 ';main;call_plugin;in_first_plugin;touch$'
        assert_samples 6 ';main;call_plugin;in_other_plugin;touch$'
    done
}

@test "a signal handler's stack goes on to what it interrupted" {
    record_tasks fp
    assert_samples 7 ';__restore_rt;in_handler;touch$'
    record_tasks dwarf
    assert_samples 7 ';_start;.*;main;.*pthread_kill.*;__restore_rt;in_handler;touch$'
}

@test "kernel frames stand on the user frames that called them" {
    record_tasks fp
    assert_samples 1 ';main;.*uname;.*sys_newuname'
    record_tasks dwarf
    assert_samples 1 ';main;into_kernel;_*uname;.*sys_newuname'
    cxxprobe script | grep -qE '^	ffff[0-9a-f]{12} [_a-z0-9]*sys_newuname\+0x[0-9a-f]+ \(\[kernel.kallsyms\]\)$'
}

@test "--kallsyms names the kernel of another boot, which lay elsewhere" {
    record_tasks dwarf
    sed -E 's/^ffff/fff0/; s/sys_newuname/sys_renamed/' /proc/kallsyms >kallsyms
    assert_samples 1 ';into_kernel;.*sys_renamed' --kallsyms kallsyms
    sed -E 's/^[0-9a-f]+/0000000000000000/' /proc/kallsyms >kallsyms
    run -0 --separate-stderr cxxprobe report --folded --kallsyms kallsyms
    assert_contains "$stderr" "kallsyms shows no addresses"
    assert_lacks "$output" newuname
}

@test "the vDSO is unwound" {
    record_tasks dwarf
    cxxprobe script | grep -qF '([vdso])'
    (($(cxxprobe report --folded | samples_matching ';main;into_vdso;_*clock_gettime;.') >= 1))
}

@test "JIT code is named from its map, if that is the user's or root's" {
    record_tasks fp
    read -r pid address <"$PROGRAMS/tasks-fp.out"
    map=/tmp/perf-$pid.map
    [[ ! -e $map ]] || skip "$map is somebody else's"
    assert_samples 1 "\[JIT\] tid $pid\$"
    printf '\xef\xbb\xbf%x 40 old code\r\n\nnonsense\n%x 40 Ljava/Shop;::add (int) \r\n' "$address" "$address" >"$map"
    cxxprobe script >script.txt
    cxxprobe report --no-children -g none >report.txt
    cxxprobe report --folded >folded.txt
    chown nobody "$map"
    cxxprobe script >foreign.txt 2>&1
    cxxprobe script -f >forced.txt
    rm "$map"

    assert_contains "$(<script.txt)" "${address#0x} Ljava/Shop;::add (int)+0x0 ($map)"
    grep -qE "\[JIT\] tid $pid +\[\.\] Ljava/Shop;::add \(int\)$" report.txt
    assert_contains "$(<folded.txt)" ';Ljava/Shop:::add (int) 1'
    assert_contains "$(<foreign.txt)" "$map is not owned by you or by root"
    assert_lacks "$(<foreign.txt)" Shop
    cmp script.txt forced.txt
}

@test "a PLT stub is named and unwound, whichever linker made it" {
    live
    for linker in bfd lld 'bfd -fcf-protection -Wl,-z,ibtplt,-z,now'; do
        [[ $linker != *ibtplt* || $(uname -m) == x86_64 ]] || continue
        # shellcheck disable=SC2086 # it comes with options
        g++ -O2 -g -fuse-ld=$linker -o split "$FIXTURES/profile/split.cpp"
        offset=$(objdump -dF split | sed -nE 's/^[0-9a-f]+ <munmap@plt> \(File Offset: (.*)\):$/\1/p')
        install_definitions <<<"p:group/stub $PWD/split:$offset"
        perf_record --call-graph dwarf -e "$GROUP:stub" ./split 2
        remove_probes "$GROUP" "$PWD"
        assert_samples 6 ";_start;.*${HEAVY%$};munmap@plt\$"
    done
}

@test "every way to build a program gives the same stack" {
    live
    for command in 'clang++' 'g++ -no-pie' 'g++ -static' 'g++ -gsplit-dwarf' 'g++ -gz -gdwarf-4' \
        'g++ -fno-exceptions -fno-asynchronous-unwind-tables'; do
        $command -O2 -g -o split "$FIXTURES/profile/split.cpp"
        perf_record --call-graph dwarf "${FAULTS[@]}" ./split 2
        assert_samples 6 "^split;_start;.*$HEAVY" || fail "built with: $command"
    done
}

@test "compressed recordings, and those of --threads and --buildid-mmap" {
    live
    build_profiled split
    for option in -z --threads '--threads -z' --buildid-mmap; do
        rm -rf perf.data*
        # shellcheck disable=SC2086
        perf_record $option --call-graph dwarf "${FAULTS[@]}" "$PROGRAMS/split" 25
        assert_samples 75 "$HEAVY" || fail "recorded with: $option"
    done
}

@test "a pipe is read without being named, and so is a FIFO or a file that holds one" {
    live
    build_profiled split
    perf_record -z -g "${FAULTS[@]}" -o - "$PROGRAMS/split" 25 | tee piped | assert_samples 75 "$HEAVY"
    assert_samples 75 "$HEAVY" -i piped
    assert_samples 75 "$HEAVY" -i - <piped
    assert_samples 75 "$HEAVY" -i <(cat piped)
    record_split fp
    assert_refused "cannot be read from a pipe" cxxprobe script -i <(cat perf.data)
}

@test "a file, which is read ahead while the kernel's names are, gives what a pipe does" {
    live
    build_profiled split
    perf_record -g "${FAULTS[@]}" -o - "$PROGRAMS/split" 8000 >piped
    cxxprobe script -i piped >from_file
    cxxprobe script -i <(cat piped) | cmp - from_file
    grep -qE '^	ffff[0-9a-f]{12} [_a-z0-9]+\+0x' from_file
}

@test "a process that was running before the recording" {
    live
    build_profiled split
    start "$PROGRAMS/split" 2000000000 1000
    wait_until grep -q libc "/proc/$PID/maps"
    recorded_work() {
        perf_record --call-graph dwarf -e cpu-clock -c 1000000 -p "$PID" sleep 0.1
        (($(cxxprobe report --folded | samples_matching "^split;_start;.*$HEAVY") > 0))
    }
    wait_until recorded_work
}

@test "a rebuilt program is never used for names" {
    live
    build_profiled split
    g++ -O2 -g -fno-omit-frame-pointer -Dheavy=impostor -o rebuilt "$FIXTURES/profile/split.cpp"
    # With -z, perf writes no build ids.
    for option in -g '-g --buildid-mmap' '-g -z'; do
        cp "$PROGRAMS/split" split
        # shellcheck disable=SC2086
        perf_record $option "${FAULTS[@]}" ./split 2
        assert_samples 6 "$HEAVY"
        rm split
        cp rebuilt split
        run -0 --separate-stderr cxxprobe script
        assert_contains "$stderr" "No names for $PWD/split: it has been re"
        assert_contains "$output" "[unknown] ($PWD/split)"
        assert_lacks "$output" work::
    done
}

@test "the recorded build is found under --symfs, and in perf's cache" {
    live
    build_profiled split
    cp "$PROGRAMS/split" split
    HOME=$PWD perf record -q --no-bpf-event -g "${FAULTS[@]}" ./split 2
    mkdir -p "saved$PWD"
    mv split "saved$PWD"
    cp /bin/true split
    assert_samples 0 work::
    assert_samples 6 "$HEAVY" --symfs saved
    HOME=$PWD assert_samples 6 "$HEAVY"
}

@test "a program that is replaced during the recording lends no names to the one before it" {
    live
    build_profiled split
    g++ -O2 -g -fno-omit-frame-pointer -Dheavy=newcomer -o rebuilt "$FIXTURES/profile/split.cpp"
    cp "$PROGRAMS/split" split
    perf_record -g "${FAULTS[@]}" sh -c './split 5; mv rebuilt split; ./split 2'
    assert_samples 6 'work::newcomer$'
    assert_samples 0 'work::heavy$'
}

@test "nor does one that is written over it" {
    live
    build_profiled split
    g++ -O2 -g -fno-omit-frame-pointer -Dheavy=newcomer -o rebuilt "$FIXTURES/profile/split.cpp"
    cp "$PROGRAMS/split" split
    perf_record -g "${FAULTS[@]}" sh -c './split 5; sleep 0.2; cp rebuilt split; ./split 2; touch ended'
    # As if perf had finished at once, however busy the machine is.
    touch -r ended perf.data
    run -0 --separate-stderr cxxprobe report --folded
    assert_contains "$stderr" "No names for $PWD/split: it has been replaced"
    assert_lacks "$output" work::
}

@test "a program that is copied to another machine just before its recording keeps its names" {
    live
    build_profiled split
    cp "$PROGRAMS/split" split
    perf_record -g "${FAULTS[@]}" sh -c './split 2; sleep 0.2; /bin/true'
    touch split perf.data
    run -0 unshare --uts sh -c 'hostname elsewhere && cxxprobe report --folded'
    assert_equal "$(samples_matching "$HEAVY" <<<"$output")" 6
}

@test "a cut recording gives the samples before the cut, and says so" {
    build_profiled split
    # With one buffer, the maps are in the file before the samples.
    recording one-buffer --per-thread --call-graph dwarf "${FAULTS[@]}" ./split 25
    cxxprobe script >whole
    head -c $(($(stat -Lc %s perf.data) * 2 / 3)) perf.data >cut.data
    run -0 --separate-stderr cxxprobe script -i cut.data
    assert_contains "$stderr" "cut.data is cut short after"
    assert_contains "$output" "work::heavy"
    assert_equal "$(grep -vxFf whole <<<"$output")" ""

    head -c -3000 perf.data >cut.data
    run -0 --separate-stderr cxxprobe script -i cut.data
    assert_contains "$stderr" "cut.data is cut short"
    assert_samples 75 "$HEAVY" -i cut.data
}

@test "a cut compressed recording" {
    live
    build_profiled split
    perf_record --per-thread -z -g "${FAULTS[@]}" "$PROGRAMS/split" 10000
    head -c $(($(end_of_records) / 2)) perf.data >cut.data
    run -0 --separate-stderr cxxprobe report --folded -i cut.data
    assert_contains "$stderr" "cut.data is cut short"
    samples=$(samples_matching 'work::' <<<"$output")
    ((samples > 1000 && samples < 40000))
}

@test "the samples after a damaged place are read too" {
    live
    build_profiled split
    perf_record --per-thread -g "${FAULTS[@]}" "$PROGRAMS/split" 1000
    dd if=/dev/zero of=perf.data bs=4096 seek=10 count=1 conv=notrunc status=none
    run -0 --separate-stderr cxxprobe report --folded
    assert_contains "$stderr" "perf.data is damaged"
    samples=$(samples_matching 'work::' <<<"$output")
    ((samples > 3900 && samples < 4000))
}

@test "a recording whose perf was killed" {
    record_split fp
    head -c "$(end_of_records)" perf.data >killed.data
    dd if=/dev/zero of=killed.data bs=8 seek=6 count=1 conv=notrunc status=none
    run -0 --separate-stderr cxxprobe script -i killed.data
    assert_contains "$stderr" "killed.data is unfinished"
    assert_samples 75 "$HEAVY" -i killed.data
}

@test "stacks that are deeper than their copy are reported" {
    live
    build_profiled split
    perf_record --call-graph dwarf,64 "${FAULTS[@]}" "$PROGRAMS/split" 25
    run -0 --separate-stderr cxxprobe report --folded
    assert_contains "$stderr" "stacks lack their outer callers"
    assert_equal "$(samples_matching 'work::heavy$' <<<"$output")" 75
    record_split dwarf
    run -0 --separate-stderr cxxprobe report --folded --max-stack 1
    assert_equal "$stderr" ""
}

@test "what is no recording is refused" {
    : >empty
    printf 'PERFILE2\x68\0\0\0\0\0\0\0' >short
    for command in script report; do
        run -255 cxxprobe "$command" </dev/null
        assert_contains "$output" "Make a recording with 'perf record -g COMMAND'"
        assert_refused "empty is empty" cxxprobe "$command" -i empty
        assert_refused "is not a perf.data file" cxxprobe "$command" -i /bin/sh
        assert_refused "short is cut short or damaged in its header" cxxprobe "$command" -i short
    done
}

@test "another user's recording is read only with -f" {
    record_split fp
    cp perf.data theirs
    chown nobody theirs
    assert_refused "Pass -f" cxxprobe script -i theirs
    assert_samples 75 "$HEAVY" -f -i theirs
}

@test "memory does not grow with the samples" {
    live
    build_profiled split
    for rounds in 2000 50000; do
        perf_record -g -e page-faults:u -c 1 -m 128 "$PROGRAMS/split" "$rounds"
        # A sanitizer would hold on to what has been freed.
        ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=0 /usr/bin/time -f %M -o "$rounds.kB" cxxprobe report >/dev/null
    done
    (($(<50000.kB) - $(<2000.kB) < 8000)) || fail "$(<2000.kB) kB, then $(<50000.kB) kB"
}

@test "long work shows its progress on a terminal, and nowhere else" {
    live
    build_profiled split
    perf_record -g "${FAULTS[@]}" -o - "$PROGRAMS/split" 2000 >piped
    # The first part is more than a pipe holds, so the pause comes when the reader has started.
    slowly='{ head -c 200000; sleep 0.3; cat; } <piped | cxxprobe report >report.txt'
    assert_contains "$(script -qec "$slowly" /dev/null </dev/null)" "Reading samples"
    assert_equal "$(sh -c "$slowly" 2>&1)" ""
}
