#!/usr/bin/env bats
# Where probes go: entries, exits, offsets and markers, counted on the kernel.
# shellcheck disable=SC2016,SC2154 # $retval is cxxprobe's, and $stderr is set by run
load helpers

# usage: assert_counts PROGRAM SPEC=COUNT...   All are probed for one run, which must print what it does without them.
assert_counts() {
    local program=$1 row number=0 specs=()
    for row in "${@:2}"; do
        specs+=(-D "e$((number++))=${row%=*}")
    done
    cxxprobe -x "$program" "${specs[@]}" >definitions
    sed -E 's/^(.:[^/]*\/)(e[0-9]+)[^ ]* ([^ ]+).*/\1all \3 of=\\0\2/; s/0e([0-9]+)$/\1:u8/' definitions | install_definitions
    assert_equal "$(record_group "$GROUP" "$program")" "$("$program")"
    remove_probes "$GROUP" /nowhere
    number=0
    for row in "${@:2}"; do
        assert_equal "${program##*/}: ${row%=*}=$(grep -c " of=$number\$" hits)" "${program##*/}: $row"
        number=$((number + 1))
    done
}

build_hazards() {
    [[ $(uname -m) == x86_64 ]] || skip "the instructions are x86-64's"
    build hazards g++ -O2 sites/hazards.cpp sites/hazards.s
}

line_of() {
    echo "${2}:$(grep -n -F "$1" "$FIXTURES/sites/$2" | cut -d: -f1)"
}

@test "an entry that the kernel cannot take is counted at its neighbour" {
    live
    build_hazards
    assert_counts "$PROGRAMS/hazards" locked=3 repeated=3 long_nop=3 "vector=$(grep -qw avx /proc/cpuinfo && echo 3 || echo 0)"
}

@test "a loop to the first instruction is one hit, and +0 counts its turns" {
    live
    build_hazards
    assert_counts "$PROGRAMS/hazards" spin=3 spin+0=12 spin%return=3
}

@test "an instruction that cannot be probed is refused where nothing can stand in" {
    build_hazards
    assert_refused "notrack prefix" cxxprobe -x "$PROGRAMS/hazards" -D untracked
    assert_refused "lock prefix, which cannot be probed. The next instruction is at offset 0x3" \
        cxxprobe -x "$PROGRAMS/hazards" -D locked+0
    assert_refused "five-byte nop" cxxprobe -x "$PROGRAMS/hazards" -D long_nop+9
    assert_refused "VEX" cxxprobe -x "$PROGRAMS/hazards" -D vector+0
}

@test "a glob leaves out what cannot be probed, and says so" {
    build_hazards
    run -0 --separate-stderr cxxprobe -x "$PROGRAMS/hazards" -D '*cked'
    assert_equal "${output%% *}" p:probe_hazards/locked
    assert_contains "$stderr" "Left out untracked"
}

@test "a file offset is checked without symbols" {
    build_hazards
    offset=$(cxxprobe -q -x "$PROGRAMS/hazards" -D long_nop+5 | sed 's/.*://')
    strip -o bare "$PROGRAMS/hazards"
    assert_equal "$(cxxprobe -x bare -D "e=$offset")" "p:probe_bare/e $PWD/bare:$offset"
    assert_refused "inside the instruction of 4 bytes" cxxprobe -x bare -D "$(printf 0x%x $((offset + 1)))"
    assert_refused "not in the code" cxxprobe -x bare -D 0x10
}

@test "GCC: inlined calls that were duplicated, merged or run into a loop" {
    live
    for level in O2 O3; do
        build gcc-$level g++ -$level -g sites/copies.cpp
        assert_counts "$PROGRAMS/gcc-$level" unrolled=8 tiny=4 looping=2 from_macro=2 'drive*::operator()=2' \
            "$(line_of '// odd' copies.cpp)=2" "$(line_of '// even' copies.cpp)=3"
    done
}

@test "GCC: branches that end with the same inlined call count it once" {
    live
    for level in O2 Os; do
        build merged-$level g++ -$level -g sites/merged.cpp
        assert_counts "$PROGRAMS/merged-$level" shared_tail=6 jumped_to=6 in_a_row=12 shared_tail:2=6 jumped_to:2=6
        assert_contains "$(cxxprobe -x "$PROGRAMS/merged-$level" -v -D shared_tail 2>&1)" "merged with another copy's"
    done
}

@test "GCC: a mark that was copied with a loop's test counts only in a loop around the call" {
    live
    build rotated g++ -O2 -g sites/rotated.cpp
    assert_counts "$PROGRAMS/rotated" _M_upper_bound=8 take_last=5
}

@test "GCC: a duplicate that only jumps to another is no second call" {
    live
    for level in O2 O3; do
        build threaded-$level g++ -$level -g sites/threaded.cpp
        assert_counts "$PROGRAMS/threaded-$level" is_same=5
    done
}

@test "Clang: inlined calls that were duplicated or run into a loop" {
    live
    build clang-O2 clang++ -O2 -g sites/copies.cpp
    assert_counts "$PROGRAMS/clang-O2" unrolled=8 looping=2
}

@test "each duplicate of an inlined copy has its own values" {
    live
    build gcc-O2 g++ -O2 -g sites/copies.cpp
    record "$PROGRAMS/gcc-O2" 'unrolled turn'
    assert_hits 8 turn=5,6,8,9,6,7,9,10
}

@test "a count that may be off comes with a warning that names the site" {
    build gcc-O2 g++ -O2 -g sites/copies.cpp
    run -0 --separate-stderr cxxprobe -x "$PROGRAMS/gcc-O2" -D "$(line_of 'i < 40' copies.cpp)"
    assert_contains "$stderr" "may be off at ${lines[0]##*:} in drive: it is the head of a loop"
    run -0 --separate-stderr cxxprobe -x "$PROGRAMS/gcc-O2" -D unrolled
    assert_equal "$stderr" ""
}

@test "a call of itself that became a loop comes with a warning, and a loop of the source with none" {
    for compiler in g++ clang++; do
        build recursion-$compiler $compiler -O2 -g sites/recursion.cpp
        for point in recursive_{product,divisor,walk} recursive_product%return; do
            run -0 --separate-stderr cxxprobe -x "$PROGRAMS/recursion-$compiler" -D "$point"
            assert_contains "$stderr" "only the outermost call is a hit"
        done
        run -0 --separate-stderr cxxprobe -x "$PROGRAMS/recursion-$compiler" -D 'loop_*'
        assert_equal "${#lines[@]} $stderr" "6 "
    done
}

@test "GCC: an inlined call without code that ends a block is not counted when the block is skipped" {
    live
    build reshaped-g++ g++ -O3 -g sites/reshaped.cpp
    assert_counts "$PROGRAMS/reshaped-g++" ends_block=2 "$(line_of '// last in a block' reshaped.cpp)=2" \
        "$(line_of '// first after a block' reshaped.cpp)=5"
}

@test "a line comes with a warning if its loop became a formula, vectors or memset" {
    for compiler in g++ clang++; do
        build reshaped-$compiler $compiler -O3 -g sites/reshaped.cpp
        for result in 'a product' vectors memset; do
            run -0 --separate-stderr cxxprobe -x "$PROGRAMS/reshaped-$compiler" -D "$(line_of "// becomes $result" reshaped.cpp)"
            assert_contains "$stderr" "may be off"
        done
        run -0 --separate-stderr cxxprobe -x "$PROGRAMS/reshaped-$compiler" -D "$(line_of '// stays in' reshaped.cpp)"
        assert_equal "$stderr" ""
    done
}

@test "a coroutine has the lines of its body, and one that suspends it comes with a warning" {
    live
    for compiler in g++ clang++; do
        build coroutine-$compiler $compiler -std=c++20 -g sites/coroutine.cpp
        assert_counts "$PROGRAMS/coroutine-$compiler" produce{,%return,:2}=2 produce:{4,6}=6
        run -0 --separate-stderr cxxprobe -x "$PROGRAMS/coroutine-$compiler" -D produce:5
        assert_contains "$stderr" "each resumption is a hit too"
    done
}

@test "returns: switches, computed gotos, tail calls and jumps that never run" {
    live
    for compiler in g++ clang++; do
        for flags in -O0 -O2 '-O2 -fno-pie -no-pie' '-O2 -s -rdynamic'; do
            # shellcheck disable=SC2086 # several flags
            build "$compiler${flags// /}" $compiler -g $flags sites/exits.cpp
            assert_counts "$PROGRAMS/$compiler${flags// /}" {forward,choose,interpret,catches,neighbour}%return=4
        done
    done
}

@test "returns: a value at a tail call needs the kernel's return probe, which only C gets unasked" {
    build c gcc -O2 -g -x c sites/exits.cpp
    build g++-O2 g++ -O2 -g sites/exits.cpp
    [[ $(cxxprobe -x "$PROGRAMS/c" -D 'forward%return') == p:* ]]
    assert_refused --uretprobe cxxprobe -x "$PROGRAMS/g++-O2" -D 'forward%return $retval'
    [[ $(cxxprobe -x "$PROGRAMS/g++-O2" --uretprobe -D 'forward%return $retval') == r:* ]]
    live
    record "$PROGRAMS/c" 'forward%return got=$retval'
    assert_hits 4 got=2,4,6,8
}

@test "returns: an inlined copy and a conditional tail call are refused" {
    build g++-O2 g++ -O2 -g sites/exits.cpp
    assert_refused "an inlined copy has no return" cxxprobe -x "$PROGRAMS/g++-O2" -D 'inlined%return'
    build_hazards
    assert_refused "conditional tail call" cxxprobe -x "$PROGRAMS/hazards" -D 'maybe%return'
    assert_refused "runs once for each call" cxxprobe -x "$PROGRAMS/hazards" --uretprobe -D 'spin%return'
}

@test "retpolines, split stacks and instrumented entries leave calls and returns at one hit" {
    [[ $(uname -m) == x86_64 ]] || skip "the options are x86-64's"
    live
    for flags in 'g++ -fsplit-stack'{,' -O0',' -mcmodel=large',' -fuse-ld=gold'} 'clang++ -fsplit-stack' 'clang++ -mretpoline' \
        'g++ -fcf-protection=none -mfunction-return='{'thunk -mindirect-branch=thunk','thunk-inline -mindirect-branch=thunk-inline'} \
        'g++ -pg -mfentry' 'clang++ -fpatchable-function-entry=8,3'; do
        # shellcheck disable=SC2086 # several flags
        build "${flags//[ =]/}" ${flags/ / -O2 -g } sites/conventions.cpp
        assert_counts "$PROGRAMS/${flags//[ =]/}" deep{,%return}=100 {calls,jumps}_through{,%return}=3
        record "$PROGRAMS/${flags//[ =]/}" 'calls_through%return got=$retval'
        assert_hits 3 got=1,2,3
    done
    cxxprobe trace --latency --json -o timed deep -- "$PROGRAMS/g++-fsplit-stack"
    assert_equal "$(jq .count timed)" 100
}

@test "while shadow stacks are in use, an old kernel gets no probe on a call and no return probe" {
    [[ $(uname -m) == x86_64 ]] || skip "they are x86-64's"
    build fentry g++ -O2 -g -pg -mfentry -fcf-protection=none sites/conventions.cpp
    build plain g++ -O2 -g sites/conventions.cpp
    local old=(env GLIBC_TUNABLES=glibc.cpu.hwcaps=SHSTK setarch --uname-2.6 cxxprobe) line
    line=$(line_of '// only a call' conventions.cpp)
    opcode_at() { od -An -tx1 -N1 -j "$("$@" -x "$PROGRAMS/plain" -D "$line" | sed 's/.*://')" "$PROGRAMS/plain"; }
    assert_equal "$(opcode_at setarch --uname-2.6 cxxprobe)" " e8"
    assert_lacks "$(opcode_at "${old[@]}")" e8
    assert_refused "a probe on a call kills" "${old[@]}" -x "$PROGRAMS/fentry" -D deep
    assert_refused "a probe on a call kills" "${old[@]}" -x "$PROGRAMS/fentry" -D deep+0
    assert_refused "return probe kills" "${old[@]}" -x "$PROGRAMS/plain" --uretprobe -D deep%return
}

@test "markers and their semaphores, from each linker" {
    live
    for linker in bfd gold lld mold {lld,mold}' -Wl,-z,separate-loadable-segments'; do
        # shellcheck disable=SC2086 # a linker and its flag
        build "${linker//[ ,]/}" g++ -O2 -fuse-ld=$linker cases/usdt/{main,guarded}.cpp
        record "$PROGRAMS/${linker//[ ,]/}" '%sdt_shop:*'
        assert_hits 6 arg1=5,6,7,-4,1,2
    done
}

@test "a marker whose semaphore the kernel cannot raise is probed at the test of it" {
    [[ $(uname -m) == x86_64 ]] || skip "the test is recognised on x86-64"
    live
    for flags in {g++,clang++}' '{-O0,-O2,'-O2 -fno-pie -no-pie'}; do
        program=$PROGRAMS/shadowed${flags// /}
        # shellcheck disable=SC2086 # a compiler and its flags
        build "${program##*/}" $flags -fuse-ld=lld sites/semaphores.cpp
        record "$program" %untested
        assert_hits 2 arg1=1,2
        record "$program" '%copied name=+0($arg3):string'
        assert_hits 2 arg1=-3,4 arg2=700,-800 name=tea,scone
        run -0 --separate-stderr cxxprobe -x "$program" -D %computed
        assert_contains "$stderr" "'arg1' is computed only while the marker's semaphore is up"
        assert_lacks "$output" arg1
        assert_counts "$program" %computed=2
        assert_refused 'Use `cxxprobe trace`' cxxprobe -x "$program" -D %in_caller
    done
    assert_refused "-z separate-loadable-segments" cxxprobe -x "$PROGRAMS/shadowedclang++-O2" -D %in_part
    assert_refused "%sdt_shop:copied" cxxprobe -x "$program" -D %theft
}

@test "aarch64: duplicated copies and exits are on the right instructions" {
    build arm-copies aarch64-linux-gnu-g++ -O2 -g sites/copies.cpp
    build arm-exits aarch64-linux-gnu-g++ -O2 -g sites/exits.cpp
    assert_equal "$(cxxprobe -x "$PROGRAMS/arm-copies" -D unrolled | wc -l)" 4
    for name in forward choose catches; do
        assert_equal "$(cxxprobe -x "$PROGRAMS/arm-exits" -D $name%return | sed 's/.*:0x//')" \
            "$(aarch64-linux-gnu-objdump -d --no-show-raw-insn "--disassemble=_Z${#name}${name}i" "$PROGRAMS/arm-exits" |
                awk '$2 == "ret" || ($2 == "b" && /twice/) { print substr($1, 1, length($1) - 1) }')"
    done
}
