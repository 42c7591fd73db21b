# What a suite is written with. bench/README.md describes these functions; bench/run sets the variables.
# shellcheck disable=SC2154 # bench/run sets suite

TIME_LIMIT=90   # seconds, for one run
BEATEN_LIMIT=10 # the same, for a peer that is slower than another one already

is_chosen() {
    [[ "$row_action, $row_program" =~ ${ROWS:-.} ]]
}

# row ACTION PROGRAM [NAME [OTHER_NAME...]]
row() {
    row_action=$1 row_program=$2 row_name=${3-} row_peer_limit=$TIME_LIMIT
    row_other_names=("${@:4}")
    is_chosen || return 0
    echo "bench: $suite: $1, $2" >&2
    read_ahead "$CORPUS/$2"
}

# Nobody is timed on the disk.
read_ahead() {
    local id
    [[ -f $1 ]] || return 0
    id=$(readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p')
    cat "$1" "$1".units/*.dwo "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" >/dev/null 2>&1 || true
}

empty_home() {
    rm -rf "${WORK:?}/home"
    mkdir -m 700 "$WORK/home"
}

# run_once NAME COMMAND...: adds a line to $WORK/runs.
run_once() {
    local name=$1 status=0
    shift
    HOME=$WORK/home XDG_CACHE_HOME=$WORK/home/cache DEBUGINFOD_URLS='' \
        "$MEASURE" "$WORK/runs" "$TIME_LIMIT" "${@//'{}'/"$name"}" <"${INPUT:-/dev/null}" >"$WORK/out" 2>"$WORK/err" ||
        status=$?
    ((status != 0)) || [[ -z ${EXPECT-} ]] || grep -qE -- "$EXPECT" "$WORK/out" || status=1
    outcome=ok
    ((status == 0)) || outcome=failed
    ((status != 142)) || outcome="over $TIME_LIMIT s"
    ((status != 127)) || outcome="not installed"
    ((status == 0)) || echo "bench:   ${1##*/}: $outcome: $(tail -n 1 "$WORK/err")" >&2
    return "$status"
}

# wants_more_runs AT_LEAST: up to 15 runs, while they have taken less than a second together.
wants_more_runs() {
    awk -v least="${RUNS:-$1}" '{ spent += $1 } END { exit !(NR < least || (NR < 15 && spent < 1)) }' "$WORK/runs"
}

# record ROLE TOOL: the median of the runs, by time.
record() {
    local median
    median=$(sort -n "$WORK/runs" | awk -v OFS='\t' '{ run[NR] = $1 OFS $2 OFS $3 } END { print run[int(NR / 2) + 1] }')
    printf '%s\t' "$suite" "$row_action" "$row_program" "$1" "$2" "$median" "$(wc -l <"$WORK/runs")" >>"$RESULTS"
    echo "$outcome" >>"$RESULTS"
}

# from_cold AT_LEAST COMMAND...
from_cold() {
    local least=$1
    shift
    : >"$WORK/runs"
    while wants_more_runs "$least"; do
        empty_home
        run_once "$row_name" "$@" || break
    done
}

# peer TOOL COMMAND...
peer() {
    is_chosen || return 0
    local TIME_LIMIT=$row_peer_limit
    from_cold 1 "${@:2}"
    record peer "$1"
    [[ $outcome != ok ]] || row_peer_limit=$(awk -v least="$BEATEN_LIMIT" '{ print($1 < least ? least : int($1) + 1); exit }' "$WORK/runs")
}

# first_use command|library COMMAND...
first_use() {
    is_chosen || return 0
    from_cold 3 "${@:2}"
    record first "$1"
    [[ $outcome == ok ]] || failures=$((failures + 1))
}

# ours command|library COMMAND...: first use, the second, then repeat use.
ours() {
    local via=$1 name
    is_chosen || return 0
    first_use "$@"
    shift
    [[ $outcome == ok ]] || return 0
    : >"$WORK/runs"
    run_once "$row_name" "$@" || failures=$((failures + 1))
    record second "$via"
    : >"$WORK/runs"
    for name in "${row_other_names[@]}"; do
        run_once "$name" "$@" || break
    done
    while ((${#row_other_names[@]} == 0)) && wants_more_runs 3; do
        run_once "$row_name" "$@" || break
    done
    record repeat "$via"
    [[ $outcome == ok ]] || failures=$((failures + 1))
}

# figure WHAT VALUE: something that the suite measured by its own means.
figure() {
    printf '%s\t%s\t\tfigure\t\t\t\t\t\t%s\n' "$suite" "$1" "$2" >>"$RESULTS"
}
