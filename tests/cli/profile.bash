# shellcheck shell=bash
# shellcheck disable=SC2034 # the test files use the variables
# For the tests of script and report, after `load helpers`. They record page faults, which give exact counts, and
# cpu-clock: neither needs a hardware counter.

FAULTS=(-e page-faults -c 1)
CHAINS=(fp dwarf)

# The buffer holds a whole run, so that nothing is lost however late perf gets to read it.
perf_record() {
    perf record -q -N --no-bpf-event -m 1024 "$@"
}

build_profiled() {
    build "$1" g++ -O2 -g -fno-omit-frame-pointer -pthread "profile/$1.cpp"
}

build_tasks() {
    build_profiled tasks
    [[ -e $PROGRAMS/second ]] || cp "$PROGRAMS/tasks" "$PROGRAMS/second"
    build first.so g++ -O2 -g -fno-omit-frame-pointer -shared -fPIC -DNAME=in_first_plugin profile/plugin.cpp
    build other.so g++ -O2 -g -fno-omit-frame-pointer -shared -fPIC -DNAME=in_other_plugin profile/plugin.cpp
}

# usage: recording NAME PERF_RECORD_ARGUMENT...
# Records in $PROGRAMS, once for each bats file, and makes that ./perf.data. The program's output is in $PROGRAMS/NAME.out.
recording() {
    live
    [[ -e $PROGRAMS/$1.data ]] || (cd "$PROGRAMS" && perf_record -o "$1.data" "${@:2}" >"$1.out")
    ln -sf "$PROGRAMS/$1.data" perf.data
}

# 75 faults in heavy(), and 25 in light().
record_split() {
    build_profiled split
    recording "split-$1" --call-graph "$1" "${FAULTS[@]}" ./split 25
}

record_tasks() {
    build_tasks
    recording "tasks-$1" --call-graph "$1" "${FAULTS[@]}" ./tasks
}

# usage: assert_samples COUNT REGEX [OPTION...]   So many samples have a folded stack that matches.
assert_samples() {
    local folded
    folded=$(cxxprobe report --folded "${@:3}") || return
    assert_equal "$(samples_matching "$2" <<<"$folded") of $2" "$1 of $2" || fail "$folded"
}

samples_matching() {
    PATTERN=$1 awk '{ count = $NF; sub(/ [0-9]+$/, "") } $0 ~ ENVIRON["PATTERN"] { sum += count } END { print sum + 0 }'
}
