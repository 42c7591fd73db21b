#!/usr/bin/env bats
# Every example in the README and the man pages runs, and prints what the page shows.
load helpers

check_page() {
    live
    cp "$FIXTURES/manual/shop.cpp" .
    g++ -O2 -g shop.cpp -o shop
    export -f project_make
    # The examples use plain group names, which other runs on this machine would share.
    flock --close /tmp "$ROOT/tests/run-examples" "$ROOT/$BATS_TEST_DESCRIPTION" 3>&-
}

@test "README.md" { check_page; }
@test "docs/recipes.md" { check_page; }
@test "docs/trace.md" { check_page; }
@test "man/cxxprobe.1" { check_page; }
@test "man/cxxprobe-addr2line.1" { check_page; }
@test "man/cxxprobe-report.1" { check_page; }
@test "man/cxxprobe-script.1" { check_page; }
@test "man/cxxprobe-trace.1" { check_page; }
@test "man/libcxxprobe.3" { plain_build_only && check_page; }

@test "every man page is listed above, and groff has no warning about it" {
    for page in "$ROOT"/man/*; do
        grep -qF "@test \"man/${page##*/}\"" "$BATS_TEST_FILENAME"
        assert_equal "$(groff -t -man -ww -z -K utf8 "$page" 2>&1)" ""
    done
}

@test "an example that fails, or prints something else, is caught" {
    cat >page.1 <<'END'
.EX
$ echo \(aqat 0x11a0\(aq \e
    and more; echo second
at 0x4f ...
second
$ echo one; echo two
two
one
$ false
.EE
END
    run -1 "$ROOT/tests/run-examples" page.1
    assert_equal "$(grep FAIL <<<"$output")" $'FAIL $ echo one; echo two\nFAIL $ false'
    assert_contains "$output" "2 of 3 examples failed"
}
