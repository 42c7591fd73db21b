#!/usr/bin/env bats
# cxxprobe trace: whom it traces, how it ends, and what it leaves.
# shellcheck disable=SC2016,SC2154 # specs have dollar signs; run sets stderr
load trace

@test "a line for each hit: time, thread, function, values" {
    for MECHANISM in $MECHANISMS; do
        trace 'step who turn' 'step%return $retval' -- "$TASKS" threads 1 2
        assert_lines 'work::step who=0 turn=0' 'work::step%return $retval=0' \
            'work::step who=0 turn=1' 'work::step%return $retval=1'
        assert_equal "$(grep -cE '^ +[0-9]+\.[0-9]{6} tasks/[0-9]+ work::step' out)" 4
        assert_contains "$stderr" "4 hits in "
    done
}

@test "the hits of 8 threads are all there, each with its thread, in time order" {
    for MECHANISM in $MECHANISMS; do
        trace --json 'step who turn' -- "$TASKS" threads 8 500
        assert_json '[length, (map(.pid) | unique | length), map(.time) == (map(.time) | sort)]' '[4000,1,true]'
        assert_json 'group_by(.tid) | map(map(.args.who) | unique) | sort' '[[0],[1],[2],[3],[4],[5],[6],[7]]'
        assert_json 'group_by(.tid) | map(map(.args.turn) == [range(500)]) | unique' '[true]'
        assert_json '.[0] | [.function, .comm, (.time | type), .pid != .tid]' '["work::step","tasks","number",true]'
    done
}

@test "--count is exact, with inlined copies, and counts a function that two specs name once" {
    for MECHANISM in $MECHANISMS; do
        trace --count step -- "$TASKS" threads 8 20000
        assert_lines '     calls  function' '    160000  work::step'
        trace --count --json 'work::*' tally -- "$TASKS" nested
        assert_json 'map({(.function): .count}) | add | [.["work::" + ("tally", "middle", "outer", "note", "step")]]' '[4,2,2,5,0]'
        trace --count --no-inlines tally -- "$TASKS" nested
        assert_lines '     calls  function' '         1  work::tally'
    done
}

@test "functions that start at one instruction are hit from the outside in" {
    for MECHANISM in $MECHANISMS; do
        trace -n 3 tally middle outer -- "$TASKS" nested
        assert_lines work::outer work::middle work::tally
    done
}

@test "a command is traced from before main, through forks and execs" {
    for MECHANISM in $MECHANISMS; do
        trace --json 'step who' 'note number' -- "$TASKS" family
        assert_json '.[0] | [.function, .args.number]' '["work::note",-1]'
        assert_json 'map(select(.function == "work::step")) | [map(.args.who), (map(.pid) | unique | length)]' \
            '[[100,200,200,300,300,300,0,0,0,0],3]'
    done
}

@test "a command is followed into a set-group-id program" {
    install -g 65534 -m 2755 "$TASKS" tasks
    for MECHANISM in $MECHANISMS; do
        trace --folded tally -- ./tasks nested
        assert_equal "$(sed 's/^tasks;.*;main;//' out)" $'work::outer;work::middle;work::tally 2\nwork::tally 2'
    done
}

@test "a name that libc keeps only for old programs is left to the command's own function" {
    cxxprobe trace -o out 'step who turn' -- "$TASKS" threads 1 1
    assert_lines 'work::step who=0 turn=0'
}

@test "without -x, the specs are looked for in the command's libraries too" {
    build libnap.so g++ -O2 -g -fPIC -shared trace/library.cpp
    build naps g++ -O2 -g -pthread trace/naps.cpp -L"$PROGRAMS" -lnap -Wl,-rpath,"$PROGRAMS"
    cxxprobe trace -o out 'library_nap ms' 'into_library ms' -- "$PROGRAMS/naps"
    assert_lines 'into_library ms=10' 'library_nap ms=10'
}

@test "the runtime's private functions are searched only for a name that nothing else has" {
    mkdir lib
    echo 'static __attribute__((noipa)) int note(int n) { return n; } static __attribute__((noipa)) int own(int n) { return n; }
        __attribute__((noipa)) int dive(int n) { return n; }
        __attribute__((constructor)) static void start(void) { volatile int n = note(1) + own(2) + dive(3); }' |
        gcc -O2 -g -fPIC -shared -xc - -o lib/libc++abi.so
    g++ -O2 -g -pthread "$FIXTURES/trace/tasks.cpp" -o tasks -Wl,--no-as-needed,-rpath,"$PWD/lib" lib/libc++abi.so
    cxxprobe trace -o out --count note own dive -- ./tasks
    assert_lines '     calls  function' '         1  dive' '         1  own' '         1  work::note' '         0  work::dive'
    cxxprobe trace -o out --count -x ./tasks -x lib/libc++abi.so note -- ./tasks
    assert_lines '     calls  function' '         1  note' '         1  work::note'
}

@test "values that only the command's function has set it apart from the runtime's of that name" {
    echo '#include <iostream>
        struct Log { __attribute__((noipa)) void flush(int level) { std::cout << level; } };
        int main() { Log().flush(7); std::cout.flush(); }' | g++ -O2 -g -xc++ - -o logger
    run -0 --separate-stderr cxxprobe trace -o out 'flush level' -- ./logger
    assert_lines 'Log::flush level=7'
    assert_contains "$stderr" "Left out the C and C++ runtime's flush"
    assert_refused nowhere cxxprobe trace 'flush nowhere' -- ./logger
}

@test "a script is traced with -x, and other processes that run the program are not" {
    for MECHANISM in $MECHANISMS; do
        start_server
        run -0 cxxprobe trace --mechanism "$MECHANISM" -o out -x "$TASKS" --count step -- \
            sh -c 'echo 7 >requests; until grep -q "did 7" served; do sleep 0.01; done; "$0" threads 2 2' "$TASKS"
        assert_lines '     calls  function' '         4  work::step'
    done
}

@test "the command keeps its output, its input, its descriptors and its exit status" {
    for MECHANISM in $MECHANISMS; do
        STATUS=42 trace -q step -- "$TASKS" status 42
        assert_equal "$output/$stderr" "to stdout/to stderr"
        STATUS=143 trace step -- "$TASKS" signal
        local show=(sh -c 'cat; ls /proc/$$/fd; exec grep -E "Sig(Blk|Ign)" /proc/self/status')
        assert_equal "$(echo typed | cxxprobe trace -q --mechanism "$MECHANISM" -o out -x "$TASKS" step -- "${show[@]}")" \
            "$(echo typed | "${show[@]}")"
    done
}

@test "the exit status is passed on by a trace that inherits an ignored SIGCHLD" {
    run -42 env --ignore-signal=CHLD cxxprobe trace -o out -x "$TASKS" step -- "$TASKS" status 42
}

@test "a command that cannot be run gives the shell's statuses" {
    run -127 cxxprobe trace -x "$TASKS" step -- ./missing
    assert_contains "$output" "cannot run ./missing: No such file"
    run -127 cxxprobe trace step -- ./missing
    touch plain
    run -126 cxxprobe trace -x "$TASKS" step -- ./plain
}

@test "-p attaches to one running process, sees its new threads, and ends with it" {
    for MECHANISM in $MECHANISMS; do
        start_server
        ask_server 2
        start_trace --json 'work::step turn' -p "$SERVER"
        ask_server 3
        "$TASKS" threads 1 50
        echo 0 >&7
        wait "$TRACER"
        assert_json 'map([.pid, .args.turn])' "[[$SERVER,0],[$SERVER,1],[$SERVER,2]]"
    done
}

@test "with only -x every process is traced, and Ctrl-C prints the summary and takes the probes out" {
    for MECHANISM in $MECHANISMS; do
        start_server
        start_trace -x "$TASKS" --count step
        ask_server 3
        "$TASKS" threads 2 2
        run ! server_is_unprobed
        kill -INT "$TRACER"
        wait "$TRACER"
        assert_lines '     calls  function' '         7  work::step'
        server_is_unprobed
        assert_equal "$(definitions_on "$TASKS")" 0
    done
}

@test "after SIGKILL the target runs on unprobed, and the next trace sweeps up what tracefs keeps" {
    for MECHANISM in $MECHANISMS; do
        start_server
        start_trace -x "$TASKS" --latency step -p "$SERVER"
        ask_server 3
        kill -KILL "$TRACER"
        wait "$TRACER" || true
        wait_until server_is_unprobed
        ask_server 4
        [[ $MECHANISM == bpf ]] || trace main -- "$TASKS"
        assert_equal "$(definitions_on "$TASKS")" 0
    done
}

@test "a command outlives a killed trace, and one that reaches its --duration" {
    for MECHANISM in $MECHANISMS; do
        rm -f gate finished
        local waiter=(sh -c 'touch gate; timeout 60 sh -c "while [ -e gate ]; do sleep 0.01; done"; "$0" status 0 >finished' "$TASKS")
        start_trace -x "$TASKS" step -- "${waiter[@]}"
        wait_until test -e gate
        kill -KILL "$TRACER"
        rm gate
        wait_until grep -qs stdout finished

        rm finished
        start_trace -x "$TASKS" --duration 50ms step -- "${waiter[@]}"
        wait "$TRACER"
        assert_contains "$(<messages)" "The command runs on"
        wait_until rm gate
        wait_until grep -qs stdout finished
    done
}

@test "hits that find no room are counted, even under --quiet" {
    for MECHANISM in $MECHANISMS; do
        trace -q --buffer-size 256K 'step turn' -- "$TASKS" stall 20000
        [[ $stderr =~ lost\ ([0-9]+)\ hits ]]
        assert_equal $((BASH_REMATCH[1] + $(wc -l <out))) 20000
    done
}

@test "a closed pipe ends the trace, and a full disk is an error" {
    for MECHANISM in $MECHANISMS; do
        assert_equal "$(cxxprobe trace --mechanism "$MECHANISM" -x "$TASKS" step -- "$TASKS" threads 1 9000 | head -n 1 | wc -l)" 1
        wait_until test "$(definitions_on "$TASKS")" = 0
        run ! cxxprobe trace --mechanism "$MECHANISM" -o /dev/full -x "$TASKS" step -- "$TASKS" threads 1 1
        assert_contains "$output" "cannot write /dev/full: No space left"
    done
}

@test "--stack has inlined frames and their lines, without frame pointers" {
    line_of() { grep -n "$1" "$FIXTURES/trace/tasks.cpp" | cut -d: -f1; }
    for MECHANISM in $MECHANISMS; do
        trace --stack --json note tally --where 'number == 2' -- "$TASKS" nested
        assert_json 'map(.stack[:4] | map(.function + if .inlined then "*" else "" end))' \
            '[["work::tally*","work::middle*","work::outer","main"],["work::note","work::tally*","work::middle*","work::outer"]]'
        assert_json '.[0] | [.stack[1, 2].line, .stack_is_cut]' "[$(line_of 'in middle'),$(line_of 'in outer'),false]"
        trace --stack -n 1 tally -- "$TASKS" nested
        assert_contains "$(<out)" "        work::middle at tasks.cpp:$(line_of 'in middle') (inlined)"
    done
}

@test "--stack drops the template arguments of a long name, except in JSON" {
    build long_names g++ -O2 -g trace/long_names.cpp
    MECHANISM=${MECHANISMS%%$'\n'*}
    trace --stack wrap -- "$PROGRAMS/long_names"
    assert_equal "$(grep -o ' [^ ]*wrap at' out | xargs)" "Box<int>::wrap at Box::wrap at"
    trace --stack --json wrap -- "$PROGRAMS/long_names"
    assert_json 'map(.stack[0].function | startswith("Box<"))' '[true,true]'
}

@test "the hint to quote values is only for a word that could be one" {
    for spec in 'step missing' step:999 work::missing; do
        run -254 cxxprobe trace outer "$spec" -- "$TASKS" nested
        assert_lacks "$output" "Each argument is a spec"
    done
}

@test "stacks are named from the debug file that was given" {
    objcopy --only-keep-debug "$TASKS" symbols
    strip -o stripped "$TASKS"
    MECHANISM=${MECHANISMS%%$'\n'*} trace --debug-file symbols --folded outer -- ./stripped nested
    assert_contains "$(<out)" ";main;work::outer 2"
}

@test "a stack that is deeper than what is read is marked" {
    for MECHANISM in $MECHANISMS; do
        local depth='.[0] | [(.stack | map(select(.function == "work::dive")) | length) == 31, .stack_is_cut]'
        trace --stack --json step -- "$TASKS" dive 30
        assert_json "$depth" '[false,true]'
        trace --stack --stack-size 48K --json step -- "$TASKS" dive 30
        assert_json "$depth" '[true,false]'
        trace --quiet --folded step -- "$TASKS" dive 30
        assert_contains "$stderr" "outer callers are missing from 1 stack."
    done
}

@test "stacks of a process that was running already, and of forked children" {
    for MECHANISM in $MECHANISMS; do
        start_server
        start_trace -x "$TASKS" --stack --json -n 1 step
        ask_server 1
        wait "$TRACER"
        assert_json '.[0] | [.stack[0, 1].function, .stack_is_cut]' '["work::step","steps",false]'
        trace --stack --json step --where 'who == 300' -- "$TASKS" family
        assert_json 'map(.stack | map(.function) | index("main") != null)' '[true,true,true]'
    done
}

@test "--folded and --flamegraph count calls by their stacks" {
    for MECHANISM in $MECHANISMS; do
        trace --folded --flamegraph calls.svg tally -- "$TASKS" nested
        assert_equal "$(sed 's/^tasks;.*;main;//' out)" $'work::outer;work::middle;work::tally 2\nwork::tally 2'
        xmllint --noout calls.svg
        grep -q 'work::middle' calls.svg
    done
}

@test "a probe moves on to a cheap instruction only where no count or value changes" {
    [[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
    build shapes g++ -O2 trace/shapes.cpp
    for MECHANISM in $MECHANISMS; do
        trace -v --count guarded doubles counts_down -- "$PROGRAMS/shapes"
        assert_lines '     calls  function' '         3  counts_down' '         3  doubles' '         3  guarded'
        assert_contains "$stderr" 'Probe point found: guarded+4'
        assert_contains "$stderr" 'Probing doubles+7,'
        trace 'doubles n=%di:s64' -- "$PROGRAMS/shapes"
        assert_lines 'doubles n=0' 'doubles n=5' 'doubles n=7'
        ulimit -c 0
        STATUS=139 trace loads -- "$PROGRAMS/shapes" crash
        assert_lines loads
    done
}

@test "a conditional tail call is an exit only when it is taken" {
    [[ $(uname -m) == x86_64 ]] || skip "the fixture is x86-64 assembly"
    build shapes g++ -O2 trace/shapes.cpp
    for MECHANISM in $MECHANISMS; do
        trace --count jumps_if_set%return -- "$PROGRAMS/shapes"
        assert_lines '     calls  function' '         3  jumps_if_set%return'
        trace --latency --json jumps_if_set nothing doubles -- "$PROGRAMS/shapes"
        assert_json 'map(.count)' '[3,3,3]'
    done
    assert_refused "Cannot time spins" cxxprobe trace -x "$PROGRAMS/shapes" --latency spins -- true
}

@test "a program that is replaced after it was read gets no probes" {
    cp "$TASKS" copy
    mkfifo out
    cxxprobe trace -x copy -o out step -- ./copy status 0 2>messages 3>&- &
    wait_until grep -q "$PWD/copy" "/proc/$!/maps"
    cp --remove-destination /bin/true copy
    cat out
    wait $! || result=$?
    assert_equal "$result" 234
    assert_contains "$(<messages)" "copy changed while it was being read"
}

@test "mistakes are refused before the command runs or the output is touched" {
    echo kept >out
    refuses() {
        assert_refused "$1" cxxprobe trace -o out "${@:2}"
        assert_equal "$output$(<out)" kept
    }
    local command=(-- "$TASKS" status 0)
    refuses "Name a function" "${command[@]}"
    refuses "Nothing to trace" step
    refuses "No command follows" step --
    refuses "not both" step -p 1 "${command[@]}"
    refuses "Unknown option in '--fast'" --fast step "${command[@]}"
    refuses "--duration takes a time" --duration soon step "${command[@]}"
    refuses "--duration needs a value" step --duration
    refuses "use --folded" --count --stack step "${command[@]}"
    refuses "4095 bytes at most" --string-size 1M step "${command[@]}"
    refuses "quote them with their function" -x "$TASKS" step who "${command[@]}"
    refuses "cannot take the output" -x "$TASKS" --flamegraph "$TASKS" step "${command[@]}"
    refuses "cannot write nowhere/calls.svg" -x "$TASKS" --flamegraph nowhere/calls.svg step "${command[@]}"
    printf '#!/bin/sh\n' >script && chmod +x script
    refuses "-x" step -- ./script
    refuses "cannot take the output" -x "$TASKS" -o script step -- ./script
    cp "$TASKS" tasks.debug
    refuses "cannot take the output" -x "$TASKS" --debug-file tasks.debug -o tasks.debug step "${command[@]}"
}

@test "without root it says so" {
    cp "$(command -v cxxprobe)" "$TASKS" "$TEST_SCRATCH"
    assert_refused root setpriv --reuid 65534 --regid 65534 --clear-groups \
        "$TEST_SCRATCH/cxxprobe" trace step -- "$TEST_SCRATCH/tasks"
}
