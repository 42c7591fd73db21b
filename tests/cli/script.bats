#!/usr/bin/env bats
# cxxprobe script prints what perf script does, and the inlined frames.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load profile

# Of a system library's several names for a function, perf may pick another. Newer versions pad the ids more.
comparable() {
    sed -E 's/([0-9a-f]) [^ ]+( \(\/(usr\/)?lib)/\1\2/; s/ +([0-9]+[ /])/ \1/g'
}

assert_like_perf() {
    cxxprobe script --no-inline "$@" >ours
    perf script --no-inline "$@" >theirs
    [[ -s ours ]] && diff <(comparable <ours) <(comparable <theirs)
}

# The frames of the first sample that has this function, down to main.
stack_with() {
    awk -v RS= -v name=" $1" 'index($0, name) { print; exit }' | sed -E '1d; s/^\t +[0-9a-f]+ //; s/\+0x[0-9a-f]+//; /^main/q'
}

@test "frame-pointer chains are printed as perf prints them" {
    record_split fp
    cxxprobe script --no-inline | grep -v '(\[unknown\])' >ours
    perf script --no-inline | grep -v '(\[unknown\])' >theirs
    diff <(comparable <ours) <(comparable <theirs)
}

@test "DWARF chains are printed as perf prints them" {
    record_split dwarf
    in_work() {
        "$@" script --no-inline | awk -v RS= '/work::/' | grep -v ffffffffffffffff | comparable
    }
    assert_equal "$(in_work cxxprobe | grep -c ' _start+')" 100
    diff <(in_work cxxprobe) <(in_work perf)
}

@test "samples without chains, of several events, and each choice of fields" {
    build_profiled split
    recording flat --sample-cpu -d -e page-faults/period=1/u -e minor-faults/period=7/u ./split 5
    assert_like_perf
    assert_like_perf --ns -F +pid
    assert_like_perf -F -period,-cpu
    assert_like_perf -F comm,pid,tid,time,event,ip,sym,dso
    assert_like_perf -F ip
}

@test "a group that is sampled by its leader gives a sample for each member" {
    build_profiled split
    recording group -e '{page-faults/period=3/,minor-faults}:Su' ./split 5
    assert_like_perf
    grep -qE ' 3 +minor-faults: .* work::round' ours
}

@test "every entry of both kinds of chain gets its inlined frames" {
    for chain in "${CHAINS[@]}"; do
        record_split "$chain"
        assert_equal "$(cxxprobe script | stack_with work::light)" "work::light (inlined)
work::outer (inlined)
work::round ($PROGRAMS/split)
work::rounds (inlined)
main ($PROGRAMS/split)"
    done
}

@test "+srcline gives a caller the line of its call" {
    line_of() {
        grep -nF "$1" "$FIXTURES/profile/split.cpp" | sed 's/:.*//; s/^/split.cpp:/'
    }
    for chain in "${CHAINS[@]}"; do
        record_split "$chain"
        assert_equal "$(cxxprobe script -F +srcline | stack_with work::light)" "work::light
  $(line_of '0 : 1)') (inlined)
work::outer
  $(line_of 'return light') (inlined)
work::round ($PROGRAMS/split)
  $(line_of 'return outer')
work::rounds
  $(line_of '= round(') (inlined)
main ($PROGRAMS/split)"
    done
    assert_contains "$(cxxprobe script -F +srcline --full-source-path)" "  $FIXTURES/profile/$(line_of 'return outer')"
}

@test "--max-stack counts real frames, -v adds parameters, and -G leaves one line" {
    record_split dwarf
    assert_equal "$(cxxprobe script --max-stack 1 -v | stack_with work::light)" "work::light(unsigned long, long) (inlined)
work::outer(unsigned long, long) (inlined)
work::round(unsigned long, long) ($PROGRAMS/split)"
    assert_equal "$(cxxprobe script -G | grep -c 'page-faults: .* work::round+0x')" 100
}

@test "each line has the shape that other tools read" {
    record_tasks dwarf
    cxxprobe script -F +pid >out
    sample='^[a-z]+ +[0-9]+/[0-9]+ +[0-9]+\.[0-9]{6}: +1 page-faults: $'
    frame='^	 *[0-9a-f]+ [^ (].* \([^ ]+\)$'
    assert_equal "$(grep -vE -e "$sample" -e "$frame" -e '^$' out)" ""
    assert_equal "$(grep -cE "$sample" out)" "$(grep -c '^$' out)"
    assert_contains "$(<out)" " ::(anonymous namespace)::operator<<+0x"
}

@test "samples are chosen by name, process and thread" {
    record_tasks fp
    IFS=/ read -r pid tid < <(cxxprobe script -c worker -F pid,tid | tr -d ' ')
    names() {
        cxxprobe script -F comm "$@" | sort -u | xargs
    }
    assert_equal "$(names -c second,worker)" "second worker"
    assert_equal "$(names --pid "$pid")" "tasks worker"
    assert_equal "$(cxxprobe script --tid "$tid" -F tid | sort -u | xargs)" "$tid"
}

@test "our probes come with their fields and their inlined callers" {
    live
    build shop g++ -O2 -g manual/shop.cpp
    cp "$PROGRAMS/shop" .
    cxxprobe -x shop -a "$GROUP:add=Cart::add(char const*, int) name:string price this->customer:x32" \
        -a "$GROUP:tax=with_tax" -a "$GROUP:total=Cart::total%return sum=\$retval"
    perf_record -e "$GROUP:*" ./shop 2
    assert_like_perf
    grep -qE "$GROUP:add: \([0-9a-f]+\) name.*=\"tea\" price=250 .*customer=0x2" ours
    grep -qE "$GROUP:total.*: \([0-9a-f]+\) sum=948" ours

    perf_record --call-graph dwarf -e "$GROUP:tax" -o - ./shop 2 >perf.data
    assert_samples 4 ';main;shop::checkout;shop::Cart::total;shop::with_tax$'
    assert_samples 2 ';main;shop::checkout;shop::with_tax$'
}

@test "a return probe of the kernel's starts in the call" {
    live
    build_profiled split
    cp "$PROGRAMS/split" .
    cxxprobe -x split -D work::round | sed -E 's/^p/r/; s/$/ first=+0(%sp):u8[2]/' | install_definitions
    perf_record --call-graph dwarf -e "$GROUP:*" ./split 3
    assert_samples 3 ';_start;.*;main;work::rounds$'
    assert_like_perf -F comm,event,trace
    grep -qE '\([0-9a-f]+ <- [0-9a-f]+\) first=\{[0-9]+,[0-9]+\}' ours
}

@test "the kernel's own tracepoints" {
    live
    [[ -e $TRACEFS/events/syscalls ]] || skip "the kernel has no tracepoints for system calls"
    build_profiled split
    perf_record -e sched:sched_process_exec -e 'syscalls:sys_*_munmap' "$PROGRAMS/split" 1
    assert_like_perf
}

@test "control characters in a name are escaped" {
    live
    build_profiled split
    cp "$PROGRAMS/split" $'a\e[31m\nb'
    perf_record -g "${FAULTS[@]}" ./a* 1
    for command in script 'script --header' report 'report --folded' 'report --flamegraph -'; do
        # shellcheck disable=SC2086
        run -0 cxxprobe $command
        assert_contains "$output" 'a\x1b[31m\x0ab'
        assert_lacks "$output" $'\e'
    done
}

@test "--header tells how it was recorded" {
    record_split fp
    run -0 cxxprobe script --header-only
    assert_equal "${lines[0]}" "# ========"
    assert_contains "$output" "$(perf script --header-only | grep '^# cmdline')"
    assert_lacks "$output" work::
    assert_contains "$(cxxprobe script --header)" work::
}

@test "mistakes in the options are named" {
    run -129 cxxprobe script -F +colour
    assert_contains "$output" "no field is called 'colour'"
    run -129 cxxprobe script --max-stack 0
    assert_contains "$output" "--max-stack takes a number from 1"
    run -129 cxxprobe script perf.data
    assert_contains "$output" "A recording is named with -i"
}

@test "a full disk is an error" {
    record_split fp
    assert_refused "cannot write" sh -c 'cxxprobe script >/dev/full'
}
