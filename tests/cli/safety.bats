#!/usr/bin/env bats
# A change to the kernel's list is all or nothing: under refusals, signals, other runs and files that change.
# shellcheck disable=SC2154,SC2016 # run sets stderr; some quotes are for an inner shell
load helpers
load events

# usage: with_fault FAULT ARGUMENT...   FAULT is strace's, for the writes to the kernel's list.
# The leak checker cannot run under ptrace, and bats starts its tests with some signals ignored.
with_fault() {
    ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 env --default-signal \
        strace -o writes -P "$TRACEFS/uprobe_events" -e trace=write -e "inject=write:$1" cxxprobe "${@:2}"
}

# usage: sweep FAULT STATUS PART ARGUMENT...   Tries the fault at each write that the command makes.
sweep() {
    local before count
    before=$(kernel_lines | sort && cxxprobe -l "$EVENTS:*")
    for ((count = 1; count <= WRITES; count++)); do
        run "-$2" with_fault "$1:when=$count" "${@:4}"
        assert_contains "$output" "$3"
        assert_contains "$output" "Nothing was changed."
        assert_equal "$(kernel_lines | sort && cxxprobe -l "$EVENTS:*")" "$before"
    done
}

# Sets WRITES for an add of ./probes that comes after another tool's event and one of ours.
prepare_add() {
    add_foreign theirs "$APP:$(offset_of _Z6enablev)"
    cxxprobe -q -x "$APP" right
    printf '%s\n' "-x $APP" tally is_open 'handle id' >probes
    WRITES=$(cxxprobe --from probes -D | wc -l)
    assert_equal "$WRITES" 5
}

# The same for an --ensure that adds one event, and deletes and rewrites two with three sites.
prepare_ensure() {
    cxxprobe -q -x "$APP" -a tally -a handle -a right
    printf '%s\n' "-x $APP" left 'tally $comm' 'handle id' right >probes
    WRITES=6
}

@test "a refusal at any write of an add leaves the list as it was" {
    live
    prepare_add
    sweep error=EINVAL 234 "The kernel refused this definition" --from probes
    with_fault "error=EINVAL:when=$((WRITES + 1))" -q --from probes
    assert_events theirs right tally is_open is_open_1 handle
}

@test "a refusal at any write of an --ensure brings the old events back" {
    live
    prepare_ensure
    sweep error=ENOMEM 234 "Cannot allocate memory" --ensure --from probes
    record_group "$EVENTS" "$APP"
    assert_hits 6
    with_fault "error=ENOMEM:when=$((WRITES + 1))" -q --ensure --from probes
}

@test "SIGINT at any write of an add leaves the list as it was, and ends the command" {
    live
    prepare_add
    sweep signal=INT 130 Interrupted --from probes
}

@test "SIGTERM at any write of an --ensure does, and so does SIGHUP" {
    live
    prepare_ensure
    sweep signal=TERM 143 Interrupted --ensure --from probes
    WRITES=1 sweep signal=HUP 129 Interrupted --ensure --from probes
}

@test "after SIGKILL in mid-add, --ensure completes the event" {
    live
    run -137 with_fault error=EIO:signal=KILL:when=2 -x "$APP" tally
    assert_equal "$(kernel_lines | wc -l)" 1
    cxxprobe -q -x "$APP" --ensure tally
    record_group "$EVENTS" "$APP"
    assert_hits 2
}

@test "what cannot be undone is reported, and stays known" {
    live
    run -234 with_fault error=EIO:when=2..3 -x "$APP" -a left -a right
    assert_contains "$output" "Left behind: The kernel would not delete $EVENTS:left"
    assert_lacks "$output" "Nothing was changed"
    assert_events left
    rebuild
    run -234 --separate-stderr with_fault error=EIO:when=2 -x "$APP" --ensure left --json
    assert_json '[.ok, .changed, [.events[].outcome]]' '[false,true,[null,"removed"]]'
    run -234 --separate-stderr with_fault error=EIO:when=2..3 -x "$APP" -a left -a right --json
    assert_json '[.changed, [.events[].outcome]]' '[true,["added",null]]'
}

@test "a terminal is told of a wait for another run" {
    live
    exec {held}<"$TRACEFS/uprobe_events"
    flock "$held"
    script -qfc "cxxprobe -l $EVENTS:none" screen </dev/null >/dev/null 3>&- {held}<&- &
    wait_until grep -qs "waiting for another cxxprobe" screen
    exec {held}<&-
    wait $!
}

@test "a real refusal is quoted with the kernel's reason" {
    live
    add_foreign theirs "$APP:$(offset_of _Z6handleiPKc)(0x4000)"
    run -234 cxxprobe -x "$APP" -a left -a handle
    assert_contains "$output" "p:$EVENTS/handle $APP:"
    assert_events theirs
}

@test "a delete that fails or is interrupted says what is left" {
    live
    cxxprobe -q -x "$APP" -a handle -a left -a right
    run -234 --separate-stderr with_fault error=EIO:when=2 --json -d "$EVENTS:*"
    assert_json '[.ok, .changed, [.events[].outcome]]' '[false,true,["removed","left","removed"]]'
    assert_events left
    cxxprobe -q -x "$APP" -a handle
    run -130 with_fault signal=INT:when=1 -d "$EVENTS:*"
    assert_contains "$output" "Could not remove event: $EVENTS:left"
    assert_events left
}

@test "an event that another tool deletes first is not reported as removed" {
    live
    cxxprobe -q -x "$APP" handle
    run -254 with_fault error=ENOENT:when=1 -d "$EVENTS:*"
    assert_contains "$output" "does not hit any event"
}

# usage: race ARGUMENT...   Runs six at once, each on a copy of its own, and prints how many succeeded.
race() {
    local number pids=() wins=0
    for number in 1 2 3 4 5 6; do
        cp -n "$APP" "copy$number"
        cxxprobe -q -x "./copy$number" "$@" 3>&- &
        pids+=($!)
    done
    for number in "${pids[@]}"; do
        ! wait "$number" || wins=$((wins + 1))
    done
    echo "$wins"
}

# How many events there are, and how many pairs of an event and a file.
count_events_and_files() {
    echo "$(kernel_lines | cut -d' ' -f1 | sort -u | wc -l) $(kernel_lines | sed 's/:0x.*//' | sort -u | wc -l)"
}

@test "runs at once never merge into each other's events" {
    live
    assert_equal "$(race "$EVENTS:e=shop::*")" 1
    assert_equal "$(count_events_and_files)" "1 1"
    sites=$(kernel_lines | wc -l)
    assert_equal "$(race --ensure "$EVENTS:e=shop::*")" 6
    assert_equal "$(count_events_and_files) $(kernel_lines | wc -l)" "1 1 $sites"
    assert_equal "$(race -f "$EVENTS:e=shop::*")" 6
    assert_equal "$(count_events_and_files) $(kernel_lines | wc -l)" "7 7 $((7 * sites))"
}

@test "no line is missed while another tool deletes those before it" {
    live
    seq -f 'int step%g(int n) { return n + __LINE__; }' 250 | gcc -g -shared -x c -o "$GROUP.so" -
    cxxprobe -q -x "$GROUP.so" 'step1?'
    cxxprobe -q -x "$GROUP.so" "$EVENTS:all=step*"
    for number in {10..19}; do
        echo "-:$EVENTS/step$number" >>"$TRACEFS/uprobe_events"
    done 3>&- &
    deleter=$!
    while kill -0 "$deleter" 2>/dev/null; do
        assert_equal "$(cxxprobe -l "$EVENTS:all" | wc -l)" 250
    done
    wait "$deleter"
}

@test "a glob that makes many events says what they cost, and the hint stays short" {
    seq -f 'int step%g(int n) { return n + __LINE__; }' 250 | gcc -g -shared -x c -o "$GROUP.so" -
    run -0 --separate-stderr cxxprobe -x "$GROUP.so" -D 'step*'
    assert_contains "$stderr" "'step*' makes 250 events"
    assert_contains "$stderr" "EVENT=step* puts them all under one event"
    run -0 --separate-stderr cxxprobe -x "$GROUP.so" -D 'steps=step*'
    assert_equal "${#lines[@]} $stderr" "250 "
    [[ -z $NO_LIVE_TESTS ]] || return 0
    assert_contains "$(cxxprobe -n -x "$GROUP.so" 'step*' 2>&1)" "perf record -e '$EVENTS:step*' -aR"
}

# usage: while_mapped COMMAND ARGUMENT...   Runs COMMAND after cxxprobe has opened $APP, and before it reads on.
while_mapped() {
    rm -f specs
    mkfifo specs
    echo "-x $APP" >target
    { $1 && printf '%s\n' "-x $APP" handle; } >specs 3>&- &
    cxxprobe --from target --from specs "${@:2}"
}

@test "a file that shrinks while it is read is an error, not a crash" {
    shrink() { truncate -s 100 "$APP"; }
    run -234 while_mapped shrink -D
    assert_contains "$output" "$APP was cut short"
    cp "$PROGRAMS/app" "$APP"
    run -234 --separate-stderr while_mapped shrink -D --json
    assert_json '[.ok, .errors[0].code]' '[false,"malformed"]'
}

@test "a file that is replaced while it is read gets no probes" {
    run -234 while_mapped rebuild -D
    assert_contains "$output" "$APP changed while it was being read"
}
