#!/usr/bin/env bats
# Where debug info is looked for, and that only this very build's is believed.
load helpers
load queue

# Leaves ./other.debug, from the same sources with other options.
make_other_build() {
    build other g++ -O1 -g -Wl,--build-id shapes/{queue,main}.cpp
    objcopy --only-keep-debug "$PROGRAMS/other" other.debug
}

@test "a debug link is followed beside the program, and into .debug" {
    copy_queue
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    assert_has_debug_info queue
    mkdir .debug
    mv queue.debug .debug/
    assert_has_debug_info queue
    assert_contains "$(cxxprobe -v -x queue -D count 2>&1)" "Open Debuginfo file: $PWD/.debug/queue.debug"
}

@test "a debug link is followed from where the program really is" {
    copy_queue
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    mkdir bin
    ln -s ../queue bin/alias
    assert_has_debug_info bin/alias
}

@test "Debian's debug file for libc is found by build id" {
    run -0 cxxprobe -v -x "/lib/$(uname -m)-linux-gnu/libc.so.6" -D malloc
    assert_contains "$output" "Open Debuginfo file: /usr/lib/debug/.build-id/"
}

@test "--symfs is searched by build id, by debug link, and for an unstripped copy" {
    copy_queue
    cp queue unstripped
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    mv queue.debug kept
    for place in "$(build_id_path queue)" "usr/lib/debug/$(build_id_path queue)" "usr/lib/debug$PWD/queue.debug" \
        "$PWD/queue.debug" queue.debug; do
        install -D kept "symfs/$place"
        assert_has_debug_info queue --symfs symfs
        rm -r symfs
    done
    install -D unstripped "symfs/$PWD/queue"
    assert_has_debug_info queue --symfs symfs
    assert_contains "$(cxxprobe -x queue --symfs symfs -D note)" " $PWD/queue:0x"
}

@test "a --symfs that is no folder is an error" {
    copy_queue
    assert_refused "nowhere" cxxprobe -x queue --symfs nowhere -D note
}

@test "--debug-file takes a debug file or an unstripped copy" {
    copy_queue
    split_debug_info queue elsewhere/anything
    assert_has_debug_info queue --debug-file elsewhere/anything
    assert_has_debug_info queue --debug-file "$PROGRAMS/queue"
}

@test "--debug-file refuses another build, a stripped file and a missing one" {
    copy_queue
    make_other_build
    strip queue
    cp queue stripped
    assert_refused "from another build" cxxprobe -x queue --debug-file other.debug -D note
    assert_contains "$stderr" "$(build_id queue)"
    assert_refused "neither DWARF nor a symbol table" cxxprobe -x queue --debug-file stripped -D note
    assert_refused "No such file" cxxprobe -x queue --debug-file missing -D note
}

@test "a linked file of another build is passed over, with a warning" {
    copy_queue
    make_other_build
    split_debug_info queue .debug/queue.debug --add-gnu-debuglink=.debug/queue.debug
    mv other.debug queue.debug
    assert_has_debug_info queue
    rm -r .debug
    assert_refused "queue.debug is from another build" cxxprobe -x queue -D note
}

@test "two builds that were given one build id are told apart" {
    compile_queue g++ -O0 -g -Wl,--build-id=0x0123456789abcdef
    objcopy --only-keep-debug queue other.debug
    compile_queue g++ -O2 -Wl,--build-id=0x0123456789abcdef
    assert_refused "from another build" cxxprobe -x queue --debug-file other.debug -D note
}

@test "without a build id, the link's checksum decides" {
    compile_queue g++ -O2 -g -Wl,--build-id=none
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    assert_has_debug_info queue
    echo >>queue.debug
    assert_refused "from another build" cxxprobe -x queue -D count
    assert_refused "from another build" cxxprobe -x queue --debug-file queue.debug -D count
}

@test "with neither build id nor link, --debug-file says how little could be checked" {
    compile_queue g++ -O2 -g -Wl,--build-id=none
    make_other_build
    split_debug_info queue queue.debug
    run -0 --separate-stderr cxxprobe -x queue --debug-file queue.debug -D count
    assert_contains "$stderr" "--build-id"
    assert_refused "from another build" cxxprobe -x queue --debug-file other.debug -D count
}

@test "a truncated debug file is reported, and symbols still answer" {
    copy_queue
    objcopy --only-keep-debug queue queue.debug
    objcopy --strip-debug --add-gnu-debuglink=queue.debug queue
    truncate -s 2000 queue.debug
    run -0 --separate-stderr cxxprobe -x queue -D note
    assert_contains "$stderr" "queue.debug is truncated"
}

@test "dwz's supplementary file is found by build id, and must be there and match" {
    copy_queue
    cp queue twin
    dwz -m common.debug -M /usr/lib/debug/.dwz/cxxprobe-test.debug queue twin
    install -D common.debug "symfs/$(build_id_path common.debug)"
    make_other_build
    rm common.debug
    assert_has_debug_info queue --symfs symfs
    assert_refused ".dwz/cxxprobe-test.debug, which is missing" cxxprobe -x queue -D count
    cp other.debug cxxprobe-test.debug
    assert_refused "from another build" cxxprobe -x queue -D count
}

@test "a debug package works where it was unpacked" {
    copy_queue
    cp queue twin
    mkdir -p tree/usr/lib/debug/.dwz
    dwz -m tree/usr/lib/debug/.dwz/common.debug -M /usr/lib/debug/.dwz/common.debug queue twin
    split_debug_info queue "tree/usr/lib/debug/$(build_id_path queue)"
    assert_has_debug_info queue --symfs tree
    assert_has_debug_info queue --debug-file "tree/usr/lib/debug/$(build_id_path queue)"
}

@test ".dwo files are found after the build folder has moved" {
    mkdir built
    (cd built && compile_queue g++ -O2 -g -gsplit-dwarf)
    mv built moved
    assert_has_debug_info moved/queue
}

@test "a .dwo that is missing, or from another build, never passes for a whole answer" {
    compile_queue g++ -O2 -g -gsplit-dwarf
    g++ -O1 -g -gsplit-dwarf -c "$FIXTURES/shapes/queue.cpp"
    run --separate-stderr cxxprobe -x queue -D count
    assert_contains "$stderr" queue.dwo
    assert_lacks "${lines[1]-}" "p:"
    rm queue.dwo
    run --separate-stderr cxxprobe -x queue -D count
    assert_contains "$stderr" queue.dwo
    rm main.dwo
    assert_refused .dwo cxxprobe -x queue -D count
    assert_equal "$(offsets -q -x queue -D 'Queue::send(int)')" "$(symbol_offset queue "$SEND")"
}

@test "a .dwo that cannot be opened is not called missing" {
    compile_queue g++ -O2 -g -gsplit-dwarf
    rm queue.dwo
    ln -s queue.dwo queue.dwo
    run --separate-stderr cxxprobe -x queue -D count
    assert_contains "$stderr" "queue.dwo: Too many levels of symbolic links"
}

@test "a .dwp is found beside the debug file, and under --symfs" {
    compile_queue clang++ -O2 -g -gsplit-dwarf
    mkdir -p .debug "symfs/$PWD"
    llvm-dwp -e queue -o .debug/queue.debug.dwp
    rm ./*.dwo
    split_debug_info queue .debug/queue.debug --add-gnu-debuglink=.debug/queue.debug
    assert_has_debug_info queue
    mv .debug/queue.debug.dwp "symfs/$PWD/queue.dwp"
    assert_has_debug_info queue --symfs symfs
}
