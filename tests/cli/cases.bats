#!/usr/bin/env bats
# The programs of fixtures/cases, whose hit counts and values are known. Without a kernel to count the hits, what
# must be accepted and refused is still checked.
load helpers

check_case() {
    build_case "$BATS_TEST_DESCRIPTION"
    GROUP=$GROUP "$ROOT/tests/run-case" "$PROGRAMS/$BATS_TEST_DESCRIPTION"
    [[ -z $NO_LIVE_TESTS ]] || skip "resolved, but hits were not counted: $NO_LIVE_TESTS"
}

@test "every case is listed below" {
    assert_equal "$(sed -n 's/^@test "\(.*\)" { check_case; }$/\1/p' "$BATS_TEST_FILENAME" | sort)" \
        "$(find "$FIXTURES/cases" -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort)"
}

@test "args-abi" { check_case; }
@test "args-prologue" { check_case; }
@test "clones" { check_case; }
@test "cold-part" { check_case; }
@test "cxx-names" { check_case; }
@test "gc-tombstone" { check_case; }
@test "gcc-folding" { check_case; }
@test "icf" { check_case; }
@test "ifunc-version" { check_case; }
@test "inline-entry-pc" { check_case; }
@test "inline-mixed" { check_case; }
@test "leading-loop" { check_case; }
@test "line-probes" { check_case; }
@test "long-name" { check_case; }
@test "mid-instruction" { check_case; }
@test "odd-path" { check_case; }
@test "overloads" { check_case; }
@test "return-throw" { check_case; }
@test "rust-names" { check_case; }
@test "usdt" { check_case; }
@test "variants" { check_case; }
