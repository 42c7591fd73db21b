#!/usr/bin/env bats
# From what people call a program to its file: commands, libraries, processes and containers.
load helpers
load queue

setup() {
    common_setup
    [[ -z ${EMULATOR-} ]] || skip "an emulated cxxprobe looks for libraries of its own architecture"
}

# usage: probed_files ARGUMENT...
probed_files() {
    local definitions
    definitions=$(cxxprobe -q "$@") || return
    sed -E 's/^[^ ]+ ([^ ]+):0x.*/\1/' <<<"$definitions" | sort -u
}

# usage: install_library PATH   Its soname is libqueue.so.1.
install_library() {
    build libqueue g++ -O2 -g -fPIC -shared -Wl,-soname,libqueue.so.1 shapes/queue.cpp
    install -D "$PROGRAMS/libqueue" "$1"
}

# Starts ./waiter, which has mapped lib/libqueue.so.1.
start_waiter() {
    install_library lib/libqueue.so.1
    build waiter gcc -O2 -g shapes/waiter.c -Wl,--no-as-needed,-rpath,'$ORIGIN/lib' "$PROGRAMS/libqueue"
    cp "$PROGRAMS/waiter" .
    start ./waiter >ready
    wait_until test -s ready
}

@test "an installed library, by any of its names" {
    libstdcxx=$(realpath /usr/lib/x86_64-linux-gnu/libstdc++.so.6)
    for name in stdc++ libstdc++ libstdc++.so libstdc++.so.6 "${libstdcxx##*/}"; do
        assert_equal "$name: $(probed_files -x "$name" -D __cxa_throw)" "$name: $libstdcxx"
    done
    assert_equal "$(probed_files -x ssl -D SSL_read)" "$(realpath /usr/lib/x86_64-linux-gnu/libssl.so.3)"
}

@test "libc and libm are the libraries, not the linker scripts of those names" {
    assert_equal "$(probed_files -x libc -D getpid)" "$(realpath /lib/x86_64-linux-gnu/libc.so.6)"
    assert_equal "$(probed_files -x libm.so -D cbrt)" "$(realpath /lib/x86_64-linux-gnu/libm.so.6)"
}

@test "LD_LIBRARY_PATH comes first, and another architecture's file is passed over" {
    install_library ours/libssl.so.3
    mkdir foreign
    aarch64-linux-gnu-g++ -shared -fPIC "$FIXTURES/shapes/queue.cpp" -o foreign/libssl.so.3
    assert_equal "$(LD_LIBRARY_PATH=foreign:ours probed_files -x ssl -D note)" "$PWD/ours/libssl.so.3"
}

@test "two versions of a library are not guessed between" {
    install_library lib/libqueue.so.1
    install_library lib/libqueue.so.2
    export LD_LIBRARY_PATH=$PWD/lib
    assert_refused "libqueue.so.1 or $PWD/lib/libqueue.so.2" cxxprobe -x queue -D note
    assert_equal "$(probed_files -x libqueue.so.2 -D note)" "$PWD/lib/libqueue.so.2"
}

@test "a file here comes before a command on PATH, and links are followed" {
    copy_queue
    mkdir bin
    mv queue bin/real
    ln -s real bin/queue
    assert_equal "$(PATH=$PWD/bin:$PATH probed_files -x queue -D note)" "$PWD/bin/real"
    copy_queue
    assert_equal "$(PATH=$PWD/bin:$PATH probed_files -x queue -D note)" "$PWD/queue"
}

@test "a name that leads nowhere" {
    assert_refused "not a file here, a command on PATH or an installed library" cxxprobe -x no-such-thing -D note
}

@test "a command's libraries are those that the dynamic linker loads" {
    start_waiter
    for command in ./waiter "$(command -v gdb)"; do
        diff <(targets "$command" | tail -n +2 | sort) <(ldd "$command" | grep -o '/[^ ]*' | xargs realpath | sort)
    done
}

@test "-p searches a process's program and all of its libraries" {
    start_waiter
    assert_equal "$(probed_files -p "$PID" -D wait_for_ever)" "$PWD/waiter"
    assert_equal "$(probed_files -p "$PID" -D Queue::send)" "$PWD/lib/libqueue.so.1"
    assert_equal "$(probed_files -p "$PID" -x queue -D note)" "$PWD/lib/libqueue.so.1"
    assert_refused "has not mapped 'ssl'" cxxprobe -p "$PID" -x ssl -D SSL_read
}

@test "-p reaches a program and a library that were replaced while they run" {
    [[ $EUID == 0 ]] || skip "needs root"
    start_waiter
    before=$(stat -c %i waiter lib/libqueue.so.1)
    cp --remove-destination /bin/true waiter
    cp --remove-destination /bin/true lib/libqueue.so.1
    assert_equal "$(stat -L -c %i "$(probed_files -p "$PID" -D wait_for_ever)" \
        "$(probed_files -p "$PID" -x queue -D note)")" "$before"
    assert_contains "$(cxxprobe -p "$PID" -D note)" p:probe_libqueue/note
}

@test "a process that is not there" {
    assert_refused "no running process" cxxprobe -p 2147483647 -D note
}

@test "a container's files and debug files are looked up in its root, and its links stay inside" {
    [[ -n ${TEST_NAMESPACE-} ]] || skip "needs a root user who may mount"
    gcc -O2 -g -static "$FIXTURES/shapes/waiter.c" -o waiter
    split_debug_info waiter "debug/$(build_id_path waiter)"
    g++ -O2 -g -gsplit-dwarf -fPIC -c "$FIXTURES/shapes/queue.cpp"
    g++ -shared queue.o -o library
    mkdir root
    start unshare --mount sh -ec 'mount -t tmpfs none root; mkdir -p root/usr/lib root/usr/bin root/opt
        mv waiter library queue.dwo root/opt; cp -r debug root/usr/lib
        ln -s /opt/waiter root/usr/bin/wait; ln -s ../../../../../opt/library root/usr/lib/libqueue.so.1
        ln -s /bin/sh root/usr/bin/outside
        exec chroot root /opt/waiter' >ready
    wait_until test -s ready
    assert_contains "$(cxxprobe -p "$PID" -D 'wait_for_ever seconds')" "p:probe_waiter/wait_for_ever /proc/$PID/"
    assert_equal "$(probed_files --target-ns "$PID" -x wait -D main)" "/proc/$PID/root/opt/waiter"
    assert_equal "$(probed_files --target-ns "$PID" -x queue -D count)" "/proc/$PID/root/opt/library"
    assert_refused "No such file" cxxprobe --target-ns "$PID" -x /usr/bin/outside -F
}
