# How a row is timed. bench/README.md describes these functions; bench/run sets the variables.
# shellcheck disable=SC2154 # bench/run sets suite

TIME_LIMIT=90  # seconds, for one run
BEATEN_LIMIT=4 # the same, for a peer that is slower than another one already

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
    "${BEFORE:-true}"
    # To cut the last run's output short would wait for the disk.
    rm -f "$WORK/out"
    HOME=$WORK/home XDG_CACHE_HOME=$WORK/home/cache DEBUGINFOD_URLS='' \
        "$TOOLS/measure" "$WORK/runs" "$TIME_LIMIT" "${@//'{}'/"$name"}" <"${INPUT:-/dev/null}" >"$WORK/out" 2>"$WORK/err" ||
        status=$?
    if ((status == 142)); then
        outcome="over $TIME_LIMIT s"
    elif ((status == 127)); then
        outcome="not installed"
    elif [[ $status == 0 || -n ${REFUSAL-} ]] && grep -qE -- "${REFUSAL:-${EXPECT-}}" "$WORK/out" "$WORK/err" - <<<''; then
        outcome=ok
        return
    else
        outcome=failed
    fi
    echo "bench:   ${1##*/}: $outcome: $(tail -n 1 "$WORK/err")" >&2
    return 1
}

# wants_more_runs AT_LEAST: that many, unless they have taken 4 s together; and up to 9, within half a second.
wants_more_runs() {
    awk -v least="$1" -v asked="${RUNS:-1}" '{ spent += $1 }
        END { exit !(NR < asked || (NR < least && spent < 4) || (NR < 9 && spent < 0.5)) }' "$WORK/runs"
}

# record ROLE TOOL: the median of the runs, by time.
record() {
    local median
    median=$(sort -n "$WORK/runs" | awk -v OFS='\t' '{ run[NR] = $1 OFS $2 OFS $3 } END { print run[int(NR / 2) + 1] }')
    printf '%s\t' "$suite" "$row_action" "$row_program" "$1" "$2" "$median" "$(wc -l <"$WORK/runs")" >>"$RESULTS"
    echo "$outcome" >>"$RESULTS"
    : >"$WORK/runs"
    [[ $1 == peer || $outcome == ok ]] || failures=$((failures + 1))
}

# from_cold AT_LEAST COMMAND...
from_cold() {
    : >"$WORK/runs"
    while wants_more_runs "$1"; do
        empty_home
        run_once "$row_name" "${@:2}" || break
    done
}

# peer TOOL COMMAND...
peer() {
    is_chosen || return 0
    local TIME_LIMIT=$row_peer_limit
    from_cold 1 "${@:2}"
    [[ $outcome != ok ]] || row_peer_limit=$(awk -v least="$BEATEN_LIMIT" '{ print($1 < least ? least : int($1) + 1); exit }' "$WORK/runs")
    record peer "$1"
}

# first_use command|library COMMAND...
first_use() {
    is_chosen || return 0
    from_cold "$([[ $1 == library ]] && echo 1 || echo 3)" "${@:2}"
    record first "$1"
}

# ours command|library COMMAND...: first use, the second, then repeat use.
ours() {
    local via=$1 name
    is_chosen || return 0
    first_use "$@"
    shift
    [[ $outcome == ok ]] || return 0
    run_once "$row_name" "$@" || true
    record second "$via"
    for name in "${row_other_names[@]}"; do
        run_once "$name" "$@" || break
    done
    while ((${#row_other_names[@]} == 0)) && wants_more_runs 1; do
        run_once "$row_name" "$@" || break
    done
    record repeat "$via"
}

# growth SIZE COMMAND...: first use on a job of this size, or of as many lines as it prints. Twice in a row.
growth() {
    is_chosen || return 0
    from_cold 3 "${@:2}"
    record growth "$([[ $1 == lines ]] && wc -l <"$WORK/out" || echo "$1")"
}

# figure WHAT VALUE: something that the suite measured by its own means.
figure() {
    printf '%s\t%s\t\tfigure\t\t\t\t\t\t%s\n' "$suite" "$1" "$2" >>"$RESULTS"
}
