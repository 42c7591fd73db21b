#!/usr/bin/env bats
# Line tables, frames by address, and the addr2line command.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

# usage: program NAME COMPILER FLAG...   Sets PROGRAM.
program() {
    PROGRAM=$PROGRAMS/$1
    build "$1" "$2" -O2 -g frames/main.cpp frames/other.cpp "${@:3}"
}

line_of() {
    grep -n "// $1\$" "$FIXTURES/frames/main.cpp" | cut -d: -f1
}

address_of() {
    nm "$PROGRAM" | awk -v name="$1" '$3 == name { print $1 }'
}

instructions() {
    "${OBJDUMP:-objdump}" -d -j .text --no-show-raw-insn "$PROGRAM" | sed -n 's/^ *\([0-9a-f]*\):\t.*/0x\1/p'
}

agrees_with_llvm() {
    instructions | "$ROOT/bench/compare-frames" "$PROGRAM" llvm-symbolizer
    has_the_known_stack "$PROGRAM"
}

# usage: has_the_known_stack FILE [OPTION...]
has_the_known_stack() {
    run --separate-stderr cxxprobe addr2line -e "$@" -ips "$(address_of deep_inside)"
    assert_equal "$stderr$output" "main.cpp:$(line_of INNER)
 (inlined by) main.cpp:$(line_of OUTER)
 (inlined by) main.cpp:$(line_of HOST)"
}

# usage: same_answers OTHER_FILE
same_answers() {
    instructions >addresses
    diff <(cxxprobe addr2line -aif -e "$PROGRAM" <addresses) <(cxxprobe addr2line -aif -e "$1" <addresses 2>&1)
}

@test "every instruction of GCC's code has LLVM's frames" {
    program gcc g++
    agrees_with_llvm
}

@test "so has Clang's, which lists no address ranges" {
    program clang clang++
    agrees_with_llvm
}

@test "so have DWARF 2, 4 and its 64-bit form" {
    program dwarf2 g++ -gdwarf-2
    agrees_with_llvm
    program dwarf4 clang++ -gdwarf-4
    agrees_with_llvm
    program dwarf64 clang++ -gdwarf64
    agrees_with_llvm
}

@test "so has a link-time optimised program" {
    program lto g++ -flto
    agrees_with_llvm
}

@test "so have aarch64 and Rust" {
    program aarch64 aarch64-linux-gnu-g++
    OBJDUMP=aarch64-linux-gnu-objdump agrees_with_llvm
    echo 'fn main() { println!("{}", std::env::args().map(|a| a.len()).sum::<usize>()); }' | rustc -O -g -o rust -
    "$ROOT/bench/addresses" rust 2000 | "$ROOT/bench/compare-frames" rust llvm-symbolizer
}

@test "split DWARF gives what the same code gives without" {
    program split g++ -gsplit-dwarf -gdwarf-4
    has_the_known_stack "$PROGRAM"
    program gcc g++
    same_answers "$PROGRAMS/split"
    clang++ -O2 -g -gsplit-dwarf -c "$FIXTURES"/frames/{main,other}.cpp
    clang++ main.o other.o -o packaged
    program clang clang++
    same_answers packaged
    llvm-dwp -e packaged -o packaged.dwp
    rm main.dwo other.dwo
    same_answers packaged
}

@test "without its .dwo, a unit still has lines and symbols, and a warning says so once" {
    g++ -O2 -g -gsplit-dwarf "$FIXTURES"/frames/{main,other}.cpp -o lost
    rm ./*.dwo
    run --separate-stderr cxxprobe addr2line -e lost -fips deep_inside _Z4hosti
    assert_contains "${lines[0]}" " at main.cpp:$(line_of INNER)"
    assert_equal "$(grep -c 'no inlined frames' <<<"$stderr")" 1
}

@test "dwz, compression and a separate debug file change nothing" {
    program gcc g++
    cp "$PROGRAM" one
    cp "$PROGRAM" two
    dwz -m common.debug -M "$PWD/common.debug" one two
    same_answers one
    objcopy --only-keep-debug --compress-debug-sections "$PROGRAM" stripped.debug
    objcopy --strip-all --add-gnu-debuglink=stripped.debug "$PROGRAM" stripped
    same_answers stripped
    same_answers stripped.debug
}

@test "a debug file can be named, or found under another root" {
    program gcc g++
    id=$(readelf -n "$PROGRAM" | sed -n 's/.*Build ID: //p')
    debug=root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
    install -D "$PROGRAM" "$debug"
    objcopy --strip-all "$PROGRAM" bare
    has_the_known_stack bare --debug-file "$debug"
    has_the_known_stack bare --symfs root --no-index
}

@test "code that the linker dropped is never the answer" {
    g++ -O2 -g -ffunction-sections -c "$FIXTURES"/frames/{main,other}.cpp
    for linker in bfd gold lld; do
        PROGRAM=$PWD/$linker
        g++ -fuse-ld=$linker -Wl,--gc-sections main.o other.o -o "$PROGRAM"
        has_the_known_stack "$PROGRAM"
        assert_equal "$(cxxprobe addr2line -e "$PROGRAM" -f _start | xargs)" "_start ??:?"
        instructions | cxxprobe addr2line -e "$PROGRAM" -fips >frames
        grep -q other.cpp frames
        run -1 grep -E 'unused|other.cpp:(1[3-9]|20)$' frames
    done
}

@test "a batch gets the same answers on one core, and address by address" {
    for flags in -gz -gsplit-dwarf -flto; do
        program "batch$flags" g++ "$flags"
        instructions >addresses
        cxxprobe addr2line -aifC -e "$PROGRAM" <addresses >together
        taskset -c "$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')" \
            cxxprobe addr2line -aifC -e "$PROGRAM" <addresses | diff - together
        shuf -n 12 --random-source=together addresses >some
        diff <(xargs -n 1 cxxprobe addr2line -aifC -e "$PROGRAM" <some) <(cxxprobe addr2line -aifC -e "$PROGRAM" <some)
    done
}

@test "rows, their views and their statement marks are those of readelf" {
    for flags in -gdwarf-5 "-gdwarf-3 -gno-as-loc-support -gno-as-locview-support"; do
        # shellcheck disable=SC2086 # several flags
        g++ -O2 $flags -shared -fPIC "$FIXTURES/frames/other.cpp" -o one.so
        # Rows at the very end of a sequence have no code.
        readelf -W --debug-dump=decodedline one.so | tac |
            awk '$2 == "-" { end = $3 } $2 ~ /^[0-9]+$/ && $3 != end { $1 = $1; sub(".*/", "", $1); print }' | sort >wanted
        (($(wc -l <wanted) > 500))
        line_rows one.so | sort | diff - wanted
    done
}

@test "rare opcodes move the address as the standard says, and a line program may define a file" {
    gcc -shared -nostdlib "$FIXTURES/frames/rare_opcodes.s" -o rare.so
    run --separate-stderr cxxprobe addr2line -e rare.so code+{0,2,35,36,435,436,440,446,448,452,453,460,462,40462,40464}
    assert_equal "$stderr${output//$'\n'/, }" "$(printf '%s, ' /listed.c:1 '/listed.c:2 (discriminator 300)' \
        '/listed.c:2 (discriminator 300)' /listed.c:3 /listed.c:3 /listed.c:4 '??:?' /listed.c:10 /defined.c:11 \
        /defined.c:11 /defined.c:12 /listed.c:20 /listed.c:20 /listed.c:21)??:?"
    assert_equal "$(cxxprobe -x rare.so -D defined.c:11 | sed 's/.*:0x/0x/')" "$(printf 0x%x $((0x$(PROGRAM=rare.so address_of code) + 448)))"
}

@test "an inlined function is one symbol in all units, with its qualified name, apart from its namesakes" {
    for compiler in gcc:g++ clang:clang++; do
        program "${compiler%:*}" "${compiler#*:}"
        instructions | frame_symbols "$PROGRAM" >symbols
        assert_equal "$(grep -cx 'inlined geo::mark' symbols)" 1
        assert_equal "$(grep -cx 'inlined local' symbols)" 2
        assert_equal "$(grep -cx 'real geo::median<int>' symbols)" 1
        grep -Fx 'inlined (anonymous namespace)::Counter::spin' symbols
        grep -E '^inlined std::__detail::_Mod<.*>::__calc$' symbols
    done
}

@test "each flag prints what GNU addr2line prints" {
    program gcc g++
    for flags in '' -s -f -fC -a -ap -afiC -afipsC '--functions --inlines --pretty-print --demangle=auto' \
        '-b elf64-x86-64 -r -R' '-f --demangle=none' '-af -j .text'; do
        # shellcheck disable=SC2086 # several flags
        set -- -e "$PROGRAM" $flags
        if [[ $flags == *-j* ]]; then
            set -- "$@" fffffff
        else
            set -- "$@" "$(address_of _Z4hosti)" _Z4hosti+1 '_Z4hosti + 0x1' _start 0 , junk 0XFFFFFFFFFF
        fi
        assert_equal "$(cxxprobe addr2line "$@")" "$(addr2line "$@")"
    done
    text=$(objdump -h "$PROGRAM" | awk '$2 == ".text" { print $4 }')
    set -- -e "$PROGRAM" -af -j .text "$(printf %x $((0x$(address_of _Z4hosti) - 0x$text)))"
    assert_equal "$(cxxprobe addr2line "$@")" "$(addr2line "$@")"
}

@test "a 32-bit program has addresses of eight digits" {
    echo 'int f(int x) { return x + 1; }' >small.c
    gcc -m32 -g -shared -nostdlib small.c -o small
    assert_equal "$(cxxprobe addr2line -afe small f+1)" "$(addr2line -afe small f+1)"
}

@test "inlined functions are named, the same each time" {
    program gcc g++
    wanted="inner at main.cpp:$(line_of INNER)
 (inlined by) geo::outer(int) at main.cpp:$(line_of OUTER)
 (inlined by) host(int) at main.cpp:$(line_of HOST)"
    assert_equal "$(cxxprobe addr2line -e "$PROGRAM" -fipsC deep_inside deep_inside)" "$wanted"$'\n'"$wanted"
}

@test "symbols answer alone where there is no DWARF" {
    program gcc g++
    objcopy --strip-debug "$PROGRAM" a.out
    assert_equal "$(cxxprobe addr2line -fiC _Z4hosti+1 | xargs)" "host(int) ??:?"
}

@test "input may have CRLF, a byte order mark, spaces and no last newline, and so may an option file" {
    program gcc g++
    printf '\xef\xbb\xbf-e "%s"\r\n\r\n-afs\r\n' "$PROGRAM" >options
    address=$(address_of deep_inside)
    printf '\xef\xbb\xbf%s\r\n\n  0x%s \r\ndeep_inside' "$address" "$address" | cxxprobe addr2line @options >got
    cxxprobe addr2line -e "$PROGRAM" -afs "$address" 0 "$address" "$address" | diff got -
    assert_equal "$(grep -cx inner got)" 3
}

@test "each answer comes before the next question, also through a link named addr2line" {
    program gcc g++
    ln -s "$(command -v cxxprobe)" addr2line
    coproc ./addr2line -e "$PROGRAM" -i -f 3>&-
    STARTED+=("$COPROC_PID")
    for _ in 1 2; do
        printf '%s\n,\n' "$(address_of deep_inside)" >&"${COPROC[1]}"
        answer=()
        for _ in {1..8}; do
            read -r -t 60 line <&"${COPROC[0]}"
            answer+=("$line")
        done
        assert_equal "${answer[0]} ${answer[4]} ${answer[6]} ${answer[7]}" "inner _Z4hosti ?? ??:0"
    done
}

@test "the real perf gets its inlined frames and lines from us, through that link" {
    live
    program clang clang++
    mkdir bin
    ln -s "$(command -v cxxprobe)" bin/addr2line
    perf record -q -e cpu-clock:u -c 2000000 --call-graph dwarf,2048 "$PROGRAM" 200000000
    PERF_EXEC_PATH=$PWD/bin strace -fo started -e trace=execve perf script --inline -F ip,sym,srcline >stacks
    grep -F "execve(\"$PWD/bin/addr2line\"" started
    grep -A3 -m1 'Counter::spin' stacks >stack
    assert_contains "$(awk '{ sub(/^\t *[0-9a-f]+ /, ""); printf "%s|", $0 }' stack)" \
        "::Counter::spin|  main.cpp:"
    assert_contains "$(<stack)" "work"$'\n'"  main.cpp:$(line_of WORK)"
}

@test "a damaged line table is reported once, and the functions are still named" {
    program gcc g++
    objcopy --dump-section .debug_line=lines "$PROGRAM" /dev/null
    printf '\x09' | dd of=lines bs=1 seek=4 conv=notrunc status=none
    objcopy --update-section .debug_line=lines "$PROGRAM" damaged
    run --separate-stderr cxxprobe addr2line -e damaged -fi deep_inside deep_inside+1
    assert_equal "${lines[*]:0:6}" "inner ??:? _ZN3geo5outerEi ??:? _Z4hosti ??:?"
    assert_equal "$(grep -c 'has an unknown version' <<<"$stderr")" 1
}

@test "damaged address ranges only cost time" {
    program gcc g++
    head -c 100 /dev/zero | tr '\0' '\7' >ranges
    objcopy --update-section .debug_aranges=ranges "$PROGRAM" damaged
    same_answers damaged
}

@test "a bad file, section, option or input ends with status 1 and its cause" {
    program gcc g++
    echo @loop >loop
    while IFS='|' read -r arguments cause; do
        # shellcheck disable=SC2086 # several arguments
        run -1 --separate-stderr cxxprobe addr2line $arguments 0
        assert_contains "$stderr" "$cause"
    done <<EOF
-e missing|missing
-e $FIXTURES/frames/main.cpp|ELF
-e $PROGRAM -j .nothing|no section .nothing
-Z|Usage:
--demangle=klingon|klingon
@loop|too many option files
EOF
    assert_refused "NUL byte" cxxprobe addr2line -e "$PROGRAM" </dev/zero
    assert_refused "longer than" cxxprobe addr2line -e "$PROGRAM" < <(head -c 2000000 /dev/zero | tr '\0' 1)
}
