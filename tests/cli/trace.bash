# shellcheck shell=bash
# For the tests of cxxprobe trace. Each runs its checks once for every mechanism that the kernel has.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and the test files

load helpers

setup() {
    common_setup
    live
    build tasks g++ -O2 -g -pthread trace/tasks.cpp
    TASKS=$PROGRAMS/tasks
    [[ -e $PROGRAMS/mechanisms ]] || find_mechanisms >"$PROGRAMS/mechanisms"
    MECHANISMS=$(<"$PROGRAMS/mechanisms")
}

# From Linux 6.10 on, a failure to use BPF is a fault.
find_mechanisms() {
    if kernel_is_at_least 6.10 || cxxprobe trace --mechanism bpf -x "$TASKS" main -- true &>/dev/null; then
        echo bpf
    fi
    echo tracefs
}

# usage: trace ARGUMENT... -- PROGRAM ARGUMENT...   Runs it under $MECHANISM, with the results in the file "out".
trace() {
    local words=("$@") at=0
    while [[ ${words[at++]} != -- ]]; do :; done
    echo "through $MECHANISM: $*" >&2
    run --separate-stderr cxxprobe trace --mechanism "$MECHANISM" -o out -x "${words[at]}" "$@"
    assert_equal "status $status" "status ${STATUS:-0}" || fail "$stderr"
}

# The lines of "out" without their times and threads.
hits() {
    sed -E 's|^ *[0-9]+\.[0-9]{6} [^ ]+/[0-9]+ ||' out
}

# usage: assert_lines LINE...
assert_lines() {
    diff <(printf '%s\n' "$@") <(hits)
}

# usage: assert_json FILTER WANTED   The filter gets all lines of "out" as an array.
assert_json() {
    assert_equal "$(jq -sc "$1" out)" "$2"
}

# Starts "tasks serve" as process $SERVER, and waits until it reads requests.
start_server() {
    rm -f requests && mkfifo requests
    exec 7<>requests
    : >served
    # shellcheck disable=SC2016 # for the inner shell
    start sh -c 'exec "$0" serve <requests >served' "$TASKS"
    SERVER=$PID
    wait_until grep -q ready served
}

# usage: ask_server CALLS   Returns once it has made them. Each number can be used once.
ask_server() {
    echo "$1" >&7
    wait_until grep -qx "did $1" served
}

# Starts a trace as process $TRACER, and waits until its probes are in.
start_trace() {
    : >messages
    # shellcheck disable=SC2016 # for the inner shell
    start sh -c 'exec "$@" 2>messages' sh cxxprobe trace --mechanism "$MECHANISM" -o out "$@"
    TRACER=$PID
    wait_until grep -q ^Tracing messages
}

# Whether the code of the server's program is in memory as it is in the file.
server_is_unprobed() {
    local range offset
    read -r range offset < <(awk -v path="$TASKS" '$2 ~ /x/ && $6 == path { print $1, $3 }' "/proc/$SERVER/maps")
    local start=$((0x${range%-*})) end=$((0x${range#*-}))
    dd if="/proc/$SERVER/mem" bs=4096 skip=$((start / 4096)) count=$(((end - start) / 4096)) status=none |
        cmp -s -n $((end - start)) -i "0:$((0x$offset))" - "$TASKS"
}

definitions_on() {
    grep -acF " $1:" "$TRACEFS/uprobe_events" || true
}
