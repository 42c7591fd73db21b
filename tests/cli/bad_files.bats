#!/usr/bin/env bats
# A file that cannot be probed gets a message with the cause and the next step.
load helpers
load queue

# usage: assert_unusable FILE CAUSE NEXT_STEP
assert_unusable() {
    assert_refused "$2" cxxprobe -x "$1" -D note
    assert_contains "$stderr" "$3"
    assert_contains "$stderr" "${1##*/}"
    assert_equal "$output" ""
}

@test "what is not ELF" {
    echo 'some text' >text
    : >empty
    assert_unusable ./text "not an ELF file" "Name a compiled program"
    assert_unusable ./empty "not an ELF file" "Name a compiled program"
}

@test "a script names its interpreter" {
    printf '#!/bin/sh -e\nexec true\n' >wrapper
    assert_unusable ./wrapper "a script" "/bin/sh"
}

@test "what is not a file" {
    mkdir folder
    mkfifo pipe
    ln -s loop loop
    assert_unusable ./folder "is a folder" "Name a program"
    assert_unusable ./pipe "not a regular file" "Name a program"
    assert_unusable ./missing "No such file" ""
    assert_unusable ./loop "symbolic links" ""
}

@test "what has not been linked" {
    g++ -c "$FIXTURES/shapes/queue.cpp"
    ar rc libqueue.a queue.o
    assert_unusable ./queue.o "an object file" "Name a linked program"
    assert_unusable ./libqueue.a "a static library" "Name the program"
}

@test "a file cut off at any point" {
    copy_queue
    size=$(stat -c %s queue)
    for length in 5 40 64 500 4096 $((size / 2)) $((size - 1)); do
        head -c "$length" queue >short
        assert_unusable ./short "truncated" "install it again"
    done
}

@test "a debug file as the target" {
    copy_queue
    objcopy --only-keep-debug queue binutils.debug
    eu-strip -f elfutils.debug queue
    assert_unusable ./binutils.debug "is a debug file" "--debug-file"
    assert_unusable ./elfutils.debug "is a debug file" "--debug-file"
}

@test "a .dwo, a .dwp or dwz's file as the target" {
    compile_queue g++ -gdwarf-4 -gsplit-dwarf
    dwp -e queue -o queue.dwp
    copy_queue
    cp queue twin
    dwz -m common queue twin
    for file in queue.dwo queue.dwp common; do
        assert_unusable "./$file" "is a debug file" "Name the program"
    done
}

@test "a stripped program of one's own" {
    copy_queue
    strip queue
    assert_unusable ./queue "has no debug info" "Build it with -g"
    assert_contains "$stderr" DEBUGINFOD_URLS
}

@test "a stripped program of Debian's names the package to install" {
    assert_refused "Install its debug package (xz-utils-dbgsym" cxxprobe -x /usr/bin/xz -D coder_run
    assert_refused "Install its debug package (sed-dbgsym" cxxprobe -x /usr/bin/sed -D process_files
}

@test "a file that may not be read" {
    copy_queue
    chmod 0 queue
    without_privilege=()
    [[ $EUID != 0 ]] || without_privilege=(setpriv --bounding-set -all --inh-caps -all)
    assert_refused "Permission denied" "${without_privilege[@]}" cxxprobe -x queue -D note
    assert_contains "$stderr" "root"
}

@test "a refused add leaves the kernel's list alone" {
    live
    copy_queue
    head -c 5000 queue >short
    assert_refused truncated cxxprobe -x queue -a "$GROUP:first=note" -x short -a "$GROUP:second=note"
    assert_equal "$(kernel_definitions)" ""
}

@test "a closed standard output is an error, and no file gets what was meant for it" {
    # shellcheck disable=SC2016 # for the inner shell
    assert_refused "cannot write the output" bash -c 'cxxprobe -x "$1" -D is_open >&-' - "$LIBSTDCXX"
}
