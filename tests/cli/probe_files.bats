#!/usr/bin/env bats
# Probe files, --ensure, and probes that a rebuild has made stale.
# shellcheck disable=SC2154,SC2016 # run sets stderr; some quotes are for an inner shell
load helpers
load events

# usage: probe_file SPEC...   Writes ./probes, for $APP.
probe_file() {
    printf '%s\n' "-x $APP" "$@" >probes
}

# A new event gets a new id, or at least a new folder.
event_stamp() {
    stat -c '%i %z' "$TRACEFS/events/$EVENTS/$1" && cat "$TRACEFS/events/$EVENTS/$1/id"
}

# Runs cxxprobe with records of this test's own, so that it knows of no other test's events.
alone() {
    mkdir -p run
    unshare --mount sh -c 'mount --bind run /run && exec cxxprobe "$@"' sh "$@"
}

@test "a probe file gives what its specs give on the command line" {
    cp "$APP" other
    printf '%s\n' '# requests' "-x $APP" 'handle id   # the first' '' 'Door::is_open(int) const' '-x ./other' left >probes
    wanted=$(cxxprobe -x "$APP" -D 'handle id' -D 'Door::is_open(int) const' -x ./other -D left)
    assert_equal "$(cxxprobe --from probes -D)" "$wanted"
    assert_equal "$(cxxprobe -D --from - <probes)" "$wanted"
    assert_equal "$(sed 2d probes | cxxprobe -x "$APP" --from - -D)" "$wanted"
}

@test "bare specs for two targets are not run together into one" {
    cp "$APP" other
    assert_refused "Put -a before each spec" cxxprobe -x other handle -x "$APP" id -D
}

@test "a no-break space in a target's path is part of it" {
    odd=$'my\xc2\xa0app'
    cp "$APP" "$odd"
    for target in "$odd" "'$odd'"; do
        run -0 cxxprobe --from - -D --json <<<$'-x\xc2\xa0'"$target"$'\xc2\xa0\nhandle'
        assert_json '.events[0].sites[0].path' "\"$PWD/$odd\""
    done
}

@test "a probe file may be saved in any common way" {
    probe_file 'handle id' left
    wanted=$(cxxprobe --from probes -D)
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/\n/' 's/^/ \t/; s/$/  /' 's/ /\t /' 's/ /\xc2\xa0/' '1s/-x \(.*\)/-x "\1"/'; do
        assert_equal "$(sed "$edit" probes | cxxprobe --from - -D)" "$wanted"
    done
    assert_equal "$(tr '\n' '\r' <probes | cxxprobe --from - -D)" "$wanted"
    assert_equal "$(head -c -1 probes | cxxprobe --from - -D)" "$wanted"
    iconv -t UTF-16 probes >wide
    assert_refused "wide:1: this is not plain text (if it is UTF-16, save it as UTF-8)" cxxprobe --from wide -D
}

@test "a file without specs gets a warning, and an endless one an error" {
    run -0 cxxprobe --from - -D <<<'# later'
    assert_equal "$output" "Warning: <stdin> holds no spec."
    assert_refused "File too large" cxxprobe --from /dev/zero -D
}

@test "a program is read once, however many specs and -x lines name it" {
    probe_file handle "-x ./$GROUP" left "-x $APP" right
    run -0 --separate-stderr cxxprobe -v --from probes -D
    assert_equal "${#lines[@]} $(grep -c '^Open Debuginfo file' <<<"$stderr")" "3 1"
}

@test "every error of a file is reported with its line, and nothing is added" {
    live
    probe_file handle missing 'left nothing' 'right+' --force handle '-x ./nowhere' left 'left+'
    run -254 cxxprobe --from probes
    assert_equal "$(grep -o '^probes:[0-9]*:' <<<"$output" | xargs)" \
        "probes:3: probes:4: probes:5: probes:6: probes:7: probes:8: probes:10:"
    assert_events
    run -254 cxxprobe --from - <probes
    assert_contains "$output" "<stdin>:3: "
    assert_refused "absent: cannot read it" cxxprobe --from absent
}

@test "a file is added, tried with -n, and deleted, and what it does not name stays" {
    live
    probe_file handle is_open 'mine=tally'
    cxxprobe -q -n --from probes
    assert_events
    cxxprobe -q --from probes
    cxxprobe -q -x "$APP" -a left -f -a is_open
    assert_events handle is_open is_open_1 is_open_2 is_open_3 mine left
    probe_file handle 'mine=tally'
    cxxprobe -q -d --from probes
    assert_events is_open is_open_1 is_open_2 is_open_3 left
    run -0 cxxprobe -d --from probes
    assert_equal "$output" "None of its events is there."
}

@test "a file does not delete another overload that has its default name" {
    live
    cxxprobe -q -x "$APP" 'is_open(int) const'
    probe_file 'is_open() const'
    cxxprobe -q -d --from probes
    assert_events is_open
}

@test "a file's events are deleted after its program has changed or gone" {
    live
    printf '%s\n' is_open handle >probes
    for target in "$APP" "$GROUP"; do
        cp "$PROGRAMS/app" "$APP"
        for change in rebuild rm; do
            cxxprobe -q -x "$target" --from probes
            $change "$APP"
            cxxprobe -q -x "$target" -d --from probes
            assert_events
        done
    done
}

@test "--ensure adds what is missing, and a second run changes nothing" {
    live
    probe_file handle 'ri*' is_open 'left %di $stack1'
    cxxprobe -q -x "$APP" handle
    run -0 cxxprobe --ensure --from probes
    assert_contains "$output" "Kept event: $EVENTS:handle"
    assert_events handle right is_open is_open_1 left
    before=$(kernel_lines && event_stamp right)
    run -0 --separate-stderr cxxprobe --ensure --from probes --json
    assert_json '[.changed, ([.events[].outcome] | unique)]' '[false,["kept"]]'
    assert_equal "$(kernel_lines && event_stamp right)" "$before"
}

@test "--ensure keeps an event while it is being recorded, and no hit is lost" {
    live
    probe_file 'handle id'
    cxxprobe -q --from probes
    echo left >>probes
    record_group "$EVENTS/handle" sh -c '"$1" && cxxprobe -q --ensure --from probes && "$1"' sh "$APP"
    assert_hits 6 id=1,2,3,1,2,3
    assert_events handle left
    perf stat -a -x, -o counts -e "$EVENTS:left" sh -c 'cxxprobe -q --ensure --from probes && "$1"' sh "$APP"
    assert_equal "$(grep "$EVENTS" counts | cut -d, -f1)" 1
}

@test "--ensure replaces an event whose arguments differ, but not while it is being recorded" {
    live
    cxxprobe -q -x "$APP" -a left -a handle
    before=$(kernel_lines | sort)
    probe_file right 'left n' 'handle id'
    start_recording "$EVENTS/handle"
    run -254 cxxprobe --ensure --from probes
    assert_contains "$output" "$EVENTS:handle is in use"
    assert_contains "$output" "Nothing was changed."
    assert_equal "$(kernel_lines | sort)" "$before"
    stop_recording
    run -0 cxxprobe --ensure --from probes
    assert_contains "$output" "Replaced events:"
    record_group "$EVENTS/handle" "$APP"
    assert_hits 3 id=1,2,3
}

@test "--ensure follows a rebuild, and drops the event of an overload that has gone" {
    live
    probe_file 'handle id' is_open
    cxxprobe -q --from probes
    rebuild
    run -0 cxxprobe --ensure --from probes
    assert_contains "$output" "Removed event: $EVENTS:is_open_1"
    assert_events handle is_open
    record_group "$EVENTS" "$APP"
    assert_hits 4
}

@test "--ensure moves to a new copy of the same build, whose lines look the same" {
    live
    cxxprobe -q -x "$APP" handle
    add_foreign left "$APP:$(offset_of _ZN4shop4leftEi)"
    cp --remove-destination "$PROGRAMS/app" "$APP"
    cxxprobe -q -x "$APP" --ensure -a handle -a left
    record_group "$EVENTS" "$APP"
    assert_hits 4
}

@test "--ensure adopts another tool's equal event, and leaves alone one on another program" {
    live
    cp "$APP" other
    add_foreign handle "$APP:$(offset_of _Z6handleiPKc)"
    add_foreign left "$PWD/other:$(offset_of _ZN4shop4leftEi)"
    before=$(kernel_lines)
    assert_equal "$(cxxprobe -x "$APP" --ensure handle 2>&1)" "Kept event: $EVENTS:handle"
    run -239 cxxprobe -x "$APP" --ensure left
    assert_contains "$output" "on another program: $PWD/other"
    assert_equal "$(kernel_lines)" "$before"
}

@test "--ensure leaves a default name to the overload that has it, unless it asks for that one too" {
    live
    cxxprobe -q -x "$APP" 'is_open(int) const'
    before=$(kernel_lines)
    run -239 cxxprobe -x "$APP" --ensure 'is_open() const'
    assert_contains "$output" "on another function: shop::Door::is_open(int) const"
    assert_equal "$(kernel_lines)" "$before"
    cxxprobe -q -x "$APP" --ensure is_open
    assert_events is_open is_open_1
    cxxprobe -q -x "$APP" --ensure is_open=left
    assert_contains "$(kernel_lines)" "/is_open $APP:$(printf '0x%016x' "$(offset_of _ZN4shop4leftEi)")"
}

@test "--ensure moves a default name to another file only for the same target" {
    live
    mkdir old new
    cp "$APP" old/ && cp "$APP" new/
    ln -s old current
    cxxprobe -q -x "current/$GROUP" --ensure -a handle -a named=left
    run -239 cxxprobe -x "new/$GROUP" --ensure handle
    cxxprobe -q -x "new/$GROUP" --ensure named=left
    ln -sfn new current
    cxxprobe -q -x "current/$GROUP" --ensure handle
    record_group "$EVENTS" "new/$GROUP"
    assert_hits 4
}

@test "-l marks the probes of a program that was replaced, overwritten or deleted, and --prune removes just those" {
    live
    for name in kept touched replaced overwritten deleted; do
        cp "$APP" $name
        alone -q -x $name "$EVENTS:$name=handle"
    done
    add_foreign foreign "$PWD/deleted:0x1000"
    touch touched
    rebuild replaced
    cat replaced >overwritten
    rm deleted
    assert_equal "$(alone -l "$EVENTS:*" | sed 's/^[^:]*://; s/ (on .*)//')" "\
deleted [stale: the file was replaced or deleted]
foreign [stale? no file is at this path]
kept
overwritten [stale: the file was overwritten]
replaced [stale: the file was replaced or deleted]
touched"
    alone -q -n --prune
    assert_equal "$(kernel_lines | wc -l)" 6
    alone -q --prune
    assert_events foreign kept touched
    assert_equal "$(alone --prune 2>&1)" "No event is stale."
    alone -q --prune "$EVENTS:*"
    assert_events kept touched
}

@test "a target keeps -d and --prune to its own events" {
    live
    cp "$APP" other
    cp "$APP" gone
    cxxprobe -q -x "$APP" -a handle -x other -a "$EVENTS:left=left" -x gone -a "$EVENTS:right=right"
    add_foreign foreign "$APP:$(offset_of _Z6handleiPKc)"
    ln -s "$APP" link
    cxxprobe -q -x link -d "$EVENTS:*"
    assert_events left right
    assert_refused "does not hit any event on that target" cxxprobe -x "$APP" -d "$EVENTS:*"
    rm other gone
    cxxprobe -q -x gone --prune
    assert_events left
}

@test "--prune spares a replaced program's probe for as long as a process runs the old file" {
    live
    serve "$APP"
    cxxprobe -q -x "$APP" handle
    rebuild
    assert_contains "$(cxxprobe -l "$EVENTS:*")" "[old file: fires only in processes that still run it]"
    cxxprobe -q --prune "$EVENTS:*"
    record_group "$EVENTS" round
    assert_hits 3
    kill "$PID"
    wait "$PID" || true
    cxxprobe -q --prune "$EVENTS:*"
    assert_events
}

@test "--prune spares the same line if another tool has added it again on the new file" {
    live
    alone -q -x "$APP" handle
    line=$(kernel_lines)
    cp --remove-destination "$PROGRAMS/app" "$APP"
    printf '%s\n' "-:$EVENTS/handle" "$line" >>"$TRACEFS/uprobe_events"
    cp "$APP" twin
    add_foreign same_offset "$PWD/twin:$(offset_of _Z6handleiPKc)"
    alone -q --prune
    assert_events handle same_offset
}

@test "records that another user could have written are not believed" {
    live
    alone -q -x "$APP" handle
    rebuild
    chmod o+w run/cxxprobe
    alone -q --prune
    assert_events handle
    assert_contains "$(alone -x "$APP" left 2>&1)" "another user can write to /run/cxxprobe"
}
