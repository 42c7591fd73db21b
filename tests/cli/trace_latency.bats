#!/usr/bin/env bats
# cxxprobe trace --latency. A time must lie between what was slept and what the program itself saw, so load does no harm.
# shellcheck disable=SC2034,SC2154 # trace() reads MECHANISM; run sets stderr
load trace

build_naps() {
    build libnap.so g++ -O2 -g -fPIC -shared trace/library.cpp
    build naps g++ -O2 -g -pthread trace/naps.cpp -L"$PROGRAMS" -lnap -Wl,-rpath,"$PROGRAMS"
}

time_naps() {
    build_naps
    trace --latency "$@" -- "$PROGRAMS/naps"
}

# usage: assert_timed FUNCTION MEDIAN_MS LONGEST_MS TOTAL_MS   With the times that its calls slept.
assert_timed() {
    local count longest total
    read -r _ count longest total < <(grep "^$1 " <<<"$output")
    assert_json "map(select(.function == \"$1\"))[0] | if .count == $count and (.histogram | map(.count) | add) == $count
        and .median_ns >= $2 * 0.999e6 and .median_ns <= .p99_ns and .p99_ns <= .max_ns
        and .max_ns >= $3e6 and .max_ns <= $longest and .total_ns >= $4e6 and .total_ns <= $total
        then true else . end" true
}

assert_untimed() {
    assert_json "map(select(.function == \"$1\"))[0].untimed | with_entries(select(.value > 0))" "$2"
}

@test "known sleeps, exceptions that pass, recursion and 8 threads" {
    for MECHANISM in $MECHANISMS; do
        time_naps --json nap passes_on recurse worker
        assert_timed nap 20 40 105
        assert_timed passes_on 10 10 20
        assert_untimed passes_on '{"unfinished":2}'
        assert_timed recurse 10 20 50
        assert_json '.[3] | [.count, .min_ns >= 10e6, .total_ns >= 118e6, .overhead_ns > 0]' '[9,true,true,true]'
    done
}

@test "a call that ends in a tail call lasts until that returns, also in a library" {
    for MECHANISM in $MECHANISMS; do
        time_naps --json 'relay*' into_library through_pointer locked
        assert_timed relay 10 10 20
        assert_untimed relay '{"unfinished":1}'
        assert_timed relay_twice 10 10 10
        assert_timed into_library 10 10 10
        assert_timed locked 10 10 10
        assert_json 'map(select(.up_to_release > 0).function)' '["locked"]'
        assert_untimed through_pointer '{"tail_call":1}'
    done
}

@test "--uretprobe times a tail call through a pointer" {
    for MECHANISM in $MECHANISMS; do
        time_naps --json --uretprobe through_pointer worker recurse
        assert_timed through_pointer 10 10 10
        assert_timed recurse 10 20 50
    done
}

@test "the table has readable units, a histogram and the overhead, and --where chooses the calls" {
    for MECHANISM in $MECHANISMS; do
        time_naps nap passes_on --where 'ms >= 10'
        local time='[0-9.]{3,4} m?s'
        grep -E '^ +count +median +p99 +max +total  function$' out
        grep -E "^ +4( +$time){4}  nap\$" out
        grep -E "^ +$time \\.\\. $time +[1-4] \\|#+\$" out
        grep '^  2 not timed: threw an exception' out
        grep -E '^Probe overhead: each time includes about [0-9.]+ [nu]s' out
    done
}

@test "inlined copies have no exit: they are counted and not timed, or the function is refused" {
    for MECHANISM in $MECHANISMS; do
        trace --latency --json tally -- "$TASKS" nested
        assert_contains "$stderr" "copies of work::tally(int) will be counted but not timed"
        assert_json '.[0] | [.count, .untimed.no_exit]' '[1,3]'
        trace --latency --json 'work::[mo]*' -- "$TASKS" nested
        assert_contains "$stderr" "Left out work::middle(int)"
        assert_json 'map([.function, .count])' '[["work::outer",2]]'
    done
    assert_refused "an inlined copy has no exit" cxxprobe trace -x "$TASKS" --latency middle -- true
    assert_refused "latency is of whole functions" cxxprobe trace -x "$TASKS" --latency step%return -- true
}

@test "lost hits give no wrong times" {
    for MECHANISM in $MECHANISMS; do
        trace --latency --json --buffer-size 256K step -- "$TASKS" stall 5000
        assert_json '.[0] | [.lost > 0, .count > 0, 2 * .count + .lost <= 10000]' '[true,true,true]'
    done
}
