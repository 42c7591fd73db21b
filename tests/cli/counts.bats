#!/usr/bin/env bats
# Random programs that count their own calls, returns and lines (tests/tools/random_program.c), against the kernel's hits.
# SEEDS="4 5 6" tries others, and the tally is in the output of a test that fails.
load helpers

# usage: write_program SEED   With the counts that it makes of itself.
write_program() {
    random_program "$1" >"p$1.cpp"
    g++ -w -DCOUNT "p$1.cpp" -o counter
    ./counter >"p$1.truth"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    for seed in ${SEEDS:=2 3}; do
        write_program "$seed"
    done
    export SEEDS
}

# usage: count_with COMPILER FLAG...   Leaves the lines of tests/count-runs in ./results.
count_with() {
    live
    for seed in $SEEDS; do
        "$@" -w -g "$PROGRAMS/p$seed.cpp" -o "p$seed"
        GROUP=$GROUP "$ROOT/tests/count-runs" "p$seed" "$PROGRAMS/p$seed.truth" >>results
    done
    cut -d' ' -f1,5 results | sort | uniq -c
}

# usage: assert_share KINDS VERDICTS COMPARISON PERCENT   Both are regular expressions.
assert_share() {
    awk -v kinds="^($1)\$" -v verdicts="^($2)\$" '$1 ~ kinds { all++; found += $5 ~ verdicts }
        END { exit !(all && 100 * found '"$3 $4"' * all) }' results || fail "not $3 $4% of $1 are $2:" "$(grep ' wrong$' results)"
}

LINES_WITH_CALLS='effect|invocation'
OTHER_LINES='store|arithmetic|test|loop'

check_unoptimised() {
    count_with "$1" -O0
    assert_share "called|inlined|$LINES_WITH_CALLS|$OTHER_LINES" right == 100
    assert_share return 'right|refused' == 100
}

# A line can be moved or merged with no trace of it in the debug info, most easily one without a call.
check_optimised() {
    count_with "$1" "$2"
    assert_share called right == 100
    assert_share "inlined|return" wrong == 0
    assert_share "$LINES_WITH_CALLS" wrong '<=' 2
    assert_share "inlined|$LINES_WITH_CALLS" right '>=' "$3"
    assert_share return right '>=' 20
    assert_share "$OTHER_LINES" wrong '<=' 2
}

@test "GCC -O0" { check_unoptimised g++; }
@test "Clang -O0" { check_unoptimised clang++; }
@test "GCC -O2" { check_optimised g++ -O2 95; }
@test "GCC -O3" { check_optimised g++ -O3 95; }
@test "GCC -O2, without its marks of statements" {
    count_with g++ -O2 -gno-statement-frontiers
    assert_share "$LINES_WITH_CALLS" wrong '<=' 5
}
@test "Clang -O2" { check_optimised clang++ -O2 75; }
@test "Clang -O3" { check_optimised clang++ -O3 75; }

# usage: check_seed SEED COMPILER   No count may be off without a warning.
check_seed() {
    (cd "$PROGRAMS" && write_program "$1")
    SEEDS=$1 count_with "$2" -O2
    assert_share '.*' wrong == 0
}

@test "GCC: a handler that joins at the end of an inlined function" { check_seed 125 g++; }
@test "Clang: stores that several lines share, and loops that became formulas" { check_seed 109 clang++; }
