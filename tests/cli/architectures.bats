#!/usr/bin/env bats
# Programs for another machine than the one that runs the tests. Nothing here is given to a kernel.
load helpers
load queue

# usage: build_for TARGET   Makes ./queue, a library, since there are no start-up files for most targets.
build_for() {
    clang++ --target="$1" -O2 -g -fPIC -shared -nostdlib -fuse-ld=lld "$FIXTURES"/shapes/{main,queue}.cpp -o queue
}

# usage: instruction_at FILE_OFFSET   In a PIE from bfd, offsets of code are its addresses.
instruction_at() {
    aarch64-linux-gnu-objdump -d --no-show-raw-insn --start-address="$1" --stop-address=$(($1 + 4)) queue |
        awk 'END { print $2 }'
}

@test "aarch64: entries, inlined copies and registers" {
    compile_queue aarch64-linux-gnu-g++ -O2 -g
    assert_equal "$(cxxprobe -x queue -D "e=$SEND_HEADER id=header->id retries")" \
        "p:probe_queue/e $PWD/queue:$(symbol_offset queue "$SEND_HEADER") id=+0(%x1):s64 retries=%x2:s32"
    assert_has_debug_info queue
    assert_contains "$(cxxprobe addr2line -e queue -fiC "$(offsets -x queue -D count | tail -n 1)")" Queue::count
}

@test "aarch64: returns are on ret instructions" {
    compile_queue aarch64-linux-gnu-g++ -O2 -g -mbranch-protection=standard
    assert_equal "$(instruction_at "$(offsets -x queue -D 'weigh<int>%return')")" ret
    assert_contains "$(cxxprobe -x queue -D 'weigh<int>%return $retval')" "=%x0:s32"
}

@test "aarch64: unoptimised code is probed where its arguments are" {
    compile_queue aarch64-linux-gnu-g++ -O0 -g
    [[ $(cxxprobe -x queue -D 'note value') =~ value=(%x0|\+8\(%sp\)):s64$ ]]
}

@test "aarch64: an offset must be that of an instruction" {
    compile_queue aarch64-linux-gnu-g++ -O2 -g
    assert_equal "$(($(offsets -x queue -D "$SEND+4")))" "$(($(symbol_offset queue "$SEND") + 4))"
    assert_refused instruction cxxprobe -x queue -D "$SEND+2"
}

@test "aarch64: from Clang and lld, with symbols alone" {
    build_for aarch64-linux-gnu
    assert_has_debug_info queue
    llvm-strip --strip-debug queue
    assert_equal "$(offsets -q -x queue -D 'Queue::send(int)')" "$(symbol_offset queue "$SEND")"
}

@test "aarch64: the implementations of libc's IFUNCs" {
    libc=/usr/aarch64-linux-gnu/lib/libc.so.6
    run -0 offsets -q -x $libc -D memcpy
    ((${#lines[@]} > 1))
    assert_lacks "$output" "$(symbol_offset $libc memcpy@@GLIBC_2.17)"
}

@test "other architectures: names and addresses work, instructions and registers are refused" {
    for target in i686-linux-gnu powerpc64le-linux-gnu armv7-linux-gnueabihf; do
        build_for $target
        assert_contains "$(cxxprobe -x queue -F)" mail::Queue::count
        assert_contains "$(cxxprobe addr2line -e queue -s "$SEND")" queue.
        for spec in 'note value' 'note%return' 'note+4'; do
            assert_refused "x86-64 and aarch64" cxxprobe -x queue -D "$spec"
        done
    done
}

@test "x32 is not taken for x86-64" {
    build_for x86_64-linux-gnux32
    assert_refused "x86-64 and aarch64" cxxprobe -x queue -D "$SEND_HEADER header->id"
}

@test "a big-endian program is refused" {
    build_for aarch64_be-linux-gnu
    assert_refused big-endian cxxprobe -x queue -D note
}
