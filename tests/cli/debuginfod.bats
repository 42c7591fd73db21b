#!/usr/bin/env bats
# Downloads from Debian's debuginfod server, which these tests start themselves.
load helpers
load queue

# The server cannot be told to listen on loopback alone, so it and its clients get a network of their own.
in_network() {
    nsenter --target "$SERVER" --user --net --preserve-credentials "$@"
}

server_has() {
    DEBUGINFOD_CACHE_PATH=$(mktemp -d) in_network debuginfod-find debuginfo "$1" >/dev/null 2>&1
}

setup_file() {
    unshare --map-root-user --net true 2>/dev/null || return 0
    mkdir -p "$PROGRAMS/served"
    cd "$PROGRAMS" || return
    compile_queue g++ -O2 -g -Wl,--build-id
    cp queue twin
    dwz -m served/common.debug -M /usr/lib/debug/.dwz/cxxprobe-test.debug queue twin
    split_debug_info queue served/queue.debug
    # Large enough to arrive in many pieces.
    truncate -s 8M padding
    objcopy --add-section .padding=padding served/queue.debug
    unshare --map-root-user --net sh -c 'ip link set lo up && exec debuginfod -F -d :memory: -p 8002 served' \
        >server.log 2>&1 3>&- &
    export SERVER=$! DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
    wait_until grep -q 'started http server' server.log
    wait_until server_has "$(build_id queue)"
    wait_until server_has "$(build_id served/common.debug)"
}

teardown_file() {
    [[ -z ${SERVER-} ]] || { kill -KILL "$SERVER" && wait "$SERVER"; } 2>/dev/null || true
}

setup() {
    common_setup
    [[ -n ${SERVER-} ]] || skip "needs a network namespace"
    [[ -z ${EMULATOR-} ]] || skip "the client library is not installed for the emulated machine"
    cp "$PROGRAMS/queue" .
}

@test "the debug file and its supplement are downloaded once, quietly" {
    run -0 --separate-stderr in_network cxxprobe -x queue -D count
    assert_equal "${#lines[@]} sites, '$stderr'" "3 sites, ''"
    assert_equal "$(find "$XDG_CACHE_HOME" -name debuginfo | wc -l)" 2
    assert_equal "$(DEBUGINFOD_URLS=http://127.0.0.1:8003 in_network cxxprobe -x queue -D count)" "$output"
}

@test "a terminal sees the download's progress" {
    run -0 in_network script -qec "cxxprobe -x queue -D count" /dev/null
    assert_contains "$output" "Downloading debug info"
    assert_contains "$output" "% ["
}

@test "a build that the server does not know is answered from its symbols" {
    compile_queue g++ -O1 -Wl,--build-id
    run -0 --separate-stderr in_network cxxprobe -x queue -D note
    assert_lacks "$stderr" "did not deliver"
}

@test "a server that is not there gets a warning" {
    DEBUGINFOD_URLS=http://127.0.0.1:8003 assert_refused "Check DEBUGINFOD_URLS" in_network cxxprobe -x queue -D count
}

@test "a download that is of another build is not believed" {
    in_network cxxprobe -x queue -D count
    g++ -O1 -g "$FIXTURES"/shapes/{main,queue}.cpp -o other
    cp -f other "$XDG_CACHE_HOME/debuginfod_client/$(build_id queue)/debuginfo"
    assert_refused "from another build" in_network cxxprobe -x queue -D count
}

@test "the client library is loaded only when a download is needed" {
    assert_contains "$(in_network env LD_DEBUG=files cxxprobe -x queue -D count 2>&1)" file=libdebuginfod
    assert_lacks "$(in_network env LD_DEBUG=files cxxprobe -x "$LIBSTDCXX" -D is_open 2>&1)" file=libdebuginfod
    assert_lacks "$(DEBUGINFOD_URLS='' LD_DEBUG=files cxxprobe -x queue -D count 2>&1)" file=libdebuginfod
}
