# shellcheck shell=bash
# For `load helpers` in a bats file that tests/run starts. cxxprobe and the programs of tests/tools are on PATH.
# A file with a setup() or teardown() of its own calls common_setup or common_teardown from it.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and the test files

bats_require_minimum_version 1.5.0
: "${TEST_RUN:?run the tests through tests/run or make test}"
# shellcheck source=tests/cli/kernel.bash
source "$ROOT/tests/cli/kernel.bash"

FIXTURES=$ROOT/fixtures
# Programs that build() has made for this file.
PROGRAMS=${BATS_FILE_TMPDIR-}
# From Debian's libstdc++6-12-dbg. Copy it before adding probes.
LIBSTDCXX=/usr/lib/$(uname -m)-linux-gnu/debug/libstdc++.so.6.0.30

# Each test gets an empty folder to work in, an empty cache, and a group name that nobody else uses.
common_setup() {
    GROUP=${TEST_RUN}_${BASHPID}x
    STARTED=()
    export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/.cache
    cd "$BATS_TEST_TMPDIR" || return
}

# Ends what start() started, and removes the probes on the test's files and in any group with $GROUP in its name.
common_teardown() {
    local pid
    for pid in "${STARTED[@]}"; do
        { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
    done
    [[ -n $NO_LIVE_TESTS ]] || remove_probes "$GROUP" "$BATS_TEST_TMPDIR"
}

setup() {
    common_setup
}

teardown() {
    common_teardown
}

# The first line of every test that needs the kernel.
live() {
    [[ -z $NO_LIVE_TESTS ]] || skip "$NO_LIVE_TESTS"
}

# usage: kernel_is_at_least RELEASE
kernel_is_at_least() {
    printf '%s\n' "$1" "$(uname -r)" | sort -CV
}

# Neither emulated nor with sanitizers.
is_plain_build() {
    [[ -z ${EMULATOR-} ]] && ! readelf -d "$BUILD/cxxprobe" | grep -q 'lib.*san\.so'
}

plain_build_only() {
    is_plain_build || skip "not for an emulated build, or one with sanitizers"
}

# For `make install` and its like. It rebuilds nothing, since other tests are running the programs.
project_make() {
    make -s -C "$ROOT" BUILD="$BUILD" LDCONFIG=: --old-file="$BUILD/cxxprobe" --old-file=libraries "$@"
}

# usage: build NAME COMPILER ARGUMENT...   Makes $PROGRAMS/NAME, once for each bats file. Sources are relative to fixtures/.
build() {
    [[ -e $PROGRAMS/$1 ]] || (cd "$FIXTURES" && "${@:2}" -o "$PROGRAMS/$1")
}

# Copies fixtures/cases/NAME to $PROGRAMS/NAME and builds it there, once for each bats file.
build_case() {
    [[ -e $PROGRAMS/$1/prog ]] || (cp -r "$FIXTURES/cases/$1" "$PROGRAMS/" && cd "$PROGRAMS/$1" && sh -e build.sh)
}

# Runs a command in the background until the test ends, and sets PID.
start() {
    "$@" 3>&- &
    PID=$!
    STARTED+=("$PID")
}

# Repeats a command until it succeeds, for a minute at most.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.02
    done
}

# usage: record PROGRAM SPEC [COMMAND...]
# Probes SPEC as -D defines it while COMMAND, by default PROGRAM, runs. Leaves the hits in the file $BATS_TEST_TMPDIR/hits.
record() {
    local program=$1 definitions
    definitions=$(cxxprobe -x "$program" -D "$2") || return
    shift 2
    install_definitions <<<"$definitions" && record_group "$GROUP" "${@:-$program}" && remove_probes "$GROUP" /nowhere
}

# usage: record_group GROUP[/EVENT] COMMAND...   The same for events that have been added already.
record_group() {
    local result=0
    start_recording "$1" || return
    "${@:2}" || result=$?
    stop_recording >"$BATS_TEST_TMPDIR/hits"
    return "$result"
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# usage: assert_equal GOT WANTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "got:    $1" "wanted: $2"
}

# usage: assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "got:    $1" "wanted in it: $2"
}

assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "got:    $1" "not wanted in it: $2"
}

# usage: assert_hits COUNT [FIELD=V1,V2,...]...   About the last recording.
assert_hits() {
    local field
    assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/hits") hits" "$1 hits" || return
    for field in "${@:2}"; do
        assert_equal "${field%%=*}=$(field_values "${field%%=*}" <"$BATS_TEST_TMPDIR/hits")" "$field" || return
    done
}

# usage: assert_refused PART COMMAND...   It must fail, not by a signal, and say PART on standard error.
assert_refused() {
    run --separate-stderr "${@:2}"
    is_refusal "$status" || fail "exit status $status: ${*:2}" "$output" "$stderr" || return
    assert_contains "$stderr" "$1"
}
