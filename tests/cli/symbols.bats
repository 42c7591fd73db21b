#!/usr/bin/env bats
# Programs with symbols but no DWARF, and what only symbols tell: IFUNCs, versions, folded functions.
load helpers
load queue

LIBC=/lib/x86_64-linux-gnu/libc.so.6

# usage: check_symbols_only ORIGINAL   ./queue is a stripped form of it.
check_symbols_only() {
    run -0 --separate-stderr offsets -x queue -D 'Queue::send(int)'
    assert_equal "$output" "$(symbol_offset "$1" "$SEND")"
    assert_contains "$stderr" "nlined copies"
    assert_equal "$(cxxprobe -q -x queue -F 'mail::*' | xargs)" 'mail::Queue::send mail::weigh<int> mail::weigh<long>'
    assert_refused "debug info" cxxprobe -x queue -D count
    assert_refused "debug info" cxxprobe -x queue -D 'note value'
    [[ -n $NO_LIVE_TESTS ]] || { record ./queue mail::weigh && assert_hits 3; }
}

@test ".symtab alone" {
    copy_queue
    strip --strip-debug queue
    check_symbols_only "$PROGRAMS/queue"
}

@test ".dynsym alone" {
    compile_queue g++ -O2 -rdynamic
    cp queue original
    strip queue
    check_symbols_only original
}

@test ".dynsym in a file without a section table" {
    compile_queue g++ -O2 -rdynamic
    cp queue original
    llvm-objcopy --strip-sections queue
    check_symbols_only original
}

@test "MiniDebugInfo" {
    copy_queue
    strip --strip-debug queue
    split_debug_info queue table
    xz table
    objcopy --add-section .gnu_debugdata=table.xz queue
    check_symbols_only "$PROGRAMS/queue"
}

@test "damaged MiniDebugInfo is reported" {
    copy_queue
    xz <queue | head -c 200 >table.xz
    objcopy --strip-all --add-section .gnu_debugdata=table.xz queue
    assert_refused ".gnu_debugdata] is damaged" cxxprobe -x queue -D note
}

@test "a debug file that holds only symbols" {
    copy_queue
    strip --strip-debug queue
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    check_symbols_only "$PROGRAMS/queue"
}

@test "DWARF for only some of the code" {
    g++ -O2 -g -c "$FIXTURES/shapes/main.cpp"
    g++ -O2 main.o "$FIXTURES/shapes/queue.cpp" -o queue
    assert_equal "$(offsets -q -x queue -D 'Queue::send(int)')" "$(symbol_offset queue "$SEND")"
    assert_equal "$(offsets -q -x queue -D count | wc -l)" 1
    live
    record ./queue settle
    assert_hits 2
}

@test "symbols are read as binutils reads them" {
    for library in "$LIBC" /usr/lib/x86_64-linux-gnu/libstdc++.so.6; do
        objcopy --remove-section .note.gnu.build-id --remove-section .gnu_debuglink "$library" library
        diff <(symbols library | awk '$3 ~ /FUNC/ { print $1, $3, $4 }' | sort) \
            <(readelf --dyn-syms -W library | awk '$4 ~ /FUNC/ && $7 != "UND" { print $2, $4, $8 }' | sort)
    done
    symbols "$LIBC" --check
}

@test "an address gets its best name: a global's, a resolver's own, or else a label of assembly code" {
    gcc -nostdlib -shared "$FIXTURES/shapes/names.s" -o names
    for name in raise choose_length start after_start; do
        address=$(symbol_offset names $name)
        assert_equal "$(cxxprobe addr2line -e names -f "$(printf %x $((address + 1)))" 2>/dev/null | head -n 1)" $name
    done
}

# usage: extra_hits FUNCTION   How many more hits there are when the program calls it 7 more times.
extra_hits() {
    local before
    record libc.so.6 "$1" env LD_LIBRARY_PATH="$PWD" "$PROGRAMS/strings" 0 || return
    before=$(wc -l <hits)
    record libc.so.6 "$1" env LD_LIBRARY_PATH="$PWD" "$PROGRAMS/strings" 7 || return
    echo $(($(wc -l <hits) - before))
}

check_ifuncs() {
    build strings gcc -O2 -fno-builtin shapes/strings.c
    for function in memcpy strlen strchr memset memcmp; do
        assert_equal "$function: $(extra_hits "$function")" "$function: 7"
    done
}

@test "IFUNCs in a copy of libc count each call once" {
    live
    cp "$LIBC" .
    check_ifuncs
}

@test "IFUNCs in a copy of libc count right without its debug file, on a lesser processor too" {
    live
    objcopy --remove-section .note.gnu.build-id --remove-section .gnu_debuglink "$LIBC" libc.so.6
    GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-AVX512F,-AVX512VL,-AVX_Fast_Unaligned_Load check_ifuncs
}

@test "an IFUNC's resolver is not a site" {
    assert_lacks "$(offsets -x "$LIBC" -D strlen)" "$(symbol_offset "$LIBC" strlen@@GLIBC_2.2.5)"
}

@test "an IFUNC in a static program" {
    live
    gcc -O2 -fno-builtin -static "$FIXTURES/shapes/strings.c" -o strings
    record strings strlen ./strings 0
    before=$(wc -l <hits)
    record strings strlen ./strings 7
    assert_hits $((before + 7))
}

@test "a name means its default version, and NAME@VERSION picks one" {
    old=$(symbol_offset "$LIBC" realpath@GLIBC_2.2.5) new=$(symbol_offset "$LIBC" realpath@@GLIBC_2.3)
    assert_equal "$(offsets -x "$LIBC" -D realpath)" "$new"
    assert_equal "$(offsets -x "$LIBC" -D realpath@GLIBC_2.2.5)" "$old"
    assert_equal "$(offsets -x "$LIBC" -D realpath@@GLIBC_2.3)" "$new"
}

@test "functions that a linker has folded are refused alone, and can be probed together" {
    for linker in gold lld mold; do
        clang++ -O2 -g -ffunction-sections -fuse-ld=$linker -Wl,--icf=all "$FIXTURES/shapes/twins.cpp" -o $linker
        assert_refused twin_width cxxprobe -x $linker -D twin_height
        assert_refused twin_height cxxprobe -x $linker -D twin_width
        assert_equal "$(offsets -x $linker -D 'twin_*')" "$(symbol_offset $linker _Z10twin_widthi)"
    done
}
