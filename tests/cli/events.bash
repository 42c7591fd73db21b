# shellcheck shell=bash
# For the tests that change the kernel's list: `load events` after `load helpers`.
# Each test has its own copy of fixtures/events/app.cpp at $APP, whose default group is $EVENTS.
# shellcheck disable=SC2034,SC2154 # variables are shared with bats and the test files

setup() {
    common_setup
    build app g++ -O2 -g -Wl,--build-id events/app.cpp
    APP=$PWD/$GROUP EVENTS=probe_$GROUP
    cp "$PROGRAMS/app" "$APP"
}

# Puts another build, in a new file, at a path: by default $APP.
rebuild() {
    build rebuilt g++ -O2 -g -Wl,--build-id -DREBUILT events/app.cpp
    cp --remove-destination "$PROGRAMS/rebuilt" "${1:-$APP}"
}

# usage: offset_of SYMBOL [PROGRAM]   In these programs, the address of code is its file offset.
offset_of() {
    printf '0x%x' "0x$(nm "${2:-$APP}" | awk -v name="$1" '$3 == name { print $1 }')"
}

# The kernel's lines for every group of this test.
kernel_lines() {
    grep -a "^[pr][0-9]*:[^/]*$GROUP" "$TRACEFS/uprobe_events" || true
}

# usage: assert_events [NAME...]   These are the test's events in the kernel, in any order.
assert_events() {
    assert_equal "$(kernel_lines | sed 's|^[^/]*/||; s/ .*//' | sort -u | xargs)" "$(printf '%s\n' "$@" | sort | xargs)"
}

# Adds an event as another tool would. usage: add_foreign NAME PATH:OFFSET [FIELD...]
add_foreign() {
    echo "p:$EVENTS/$*" >>"$TRACEFS/uprobe_events"
}

# usage: serve COMMAND...   Starts the program so that it runs a round for each call of `round`. Sets PID.
serve() {
    local requests answers
    requests=$(mktemp -u -p "$BATS_TEST_TMPDIR") answers=$(mktemp -u -p "$BATS_TEST_TMPDIR")
    mkfifo "$requests" "$answers"
    # shellcheck disable=SC2016 # for the inner shell
    start bash -c 'exec "${@:3}" serve <"$1" >"$2"' bash "$requests" "$answers" "$@"
    exec {TO_SERVER}>"$requests" {FROM_SERVER}<"$answers"
    read -r -u "$FROM_SERVER"
}

round() {
    echo >&"$TO_SERVER" && read -r -u "$FROM_SERVER"
}

# usage: assert_json FILTER WANTED   About $output, which must be one document on one line, in valid UTF-8.
assert_json() {
    ! grep -aqvx '.*' <<<"$output" || fail "not UTF-8: $output" || return
    assert_equal "${#lines[@]} $(jq -c "$1" <<<"$output")" "1 $2"
}
