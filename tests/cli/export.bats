#!/usr/bin/env bats
# --export on a host with debug info, and --import on one with a stripped copy.
# shellcheck disable=SC2154,SC2016 # run sets stderr; $retval is for cxxprobe
load helpers
load events

export_some() {
    printf '%s\n' "-x $APP" 'handle id path:string sink' tally 'left%return $retval' >probes
    cxxprobe -q --from probes --export plan
    mkdir -p host
    strip -o host/app "$APP"
}

# usage: assert_tampering_refused SED_SCRIPT PART
assert_tampering_refused() {
    sed -E "$1" plan >tampered
    ! cmp -s plan tampered || fail "the edit changed nothing: $1" || return
    assert_refused "$2" cxxprobe -x host/app --import tampered -D
    assert_equal "$output" ""
}

@test "an export holds the build id, adds nothing, and is the same each time" {
    export_some
    assert_equal "$(head -n 1 plan)" "cxxprobe-export 1"
    grep -qx "program $(readelf -n "$APP" | sed -n 's/.*Build ID: //p') $APP" plan
    assert_equal "$(cxxprobe --from probes --export -)" "$(<plan)"
    [[ -n $NO_LIVE_TESTS ]] || assert_events
}

@test "an import gives the same definitions, at the exported path or at another" {
    export_some
    wanted=$(cxxprobe --from probes -D)
    strip "$APP"
    assert_equal "$(cxxprobe --import plan -D)" "$wanted"
    assert_equal "$(cxxprobe -x host/app --import - -D <plan)" "${wanted//"$APP"/$PWD/host/app}"
    rm "$APP"
    assert_refused "name it with -x" cxxprobe --import plan -D
}

@test "imported probes count and fetch on a stripped copy, and are listed, ensured and deleted" {
    live
    export_some
    rm "$APP"
    cxxprobe -q -x host/app --import plan
    record_group "$EVENTS/handle" host/app
    assert_hits 3 id=1,2,3 path_string=/index,/index,/index
    record_group "$EVENTS" host/app
    assert_hits 6
    assert_contains "$(cxxprobe -l "$EVENTS:tally")" "app.cpp in $PWD/host/app) inlined in shop::left(int)"
    run -239 cxxprobe -x host/app --import plan
    run -0 --separate-stderr cxxprobe -x host/app --import plan --ensure --json
    assert_json .changed false
    run -0 cxxprobe -x "$APP" -d --import plan
    assert_contains "$output" "None of its events is there"
    cxxprobe -q -x host/app -d --import plan
    assert_events
    cxxprobe -q -x host/app --import plan
    cxxprobe -q -d --import plan
    assert_events
}

@test "an import with --ensure does not take a default name from another overload" {
    live
    cxxprobe -q -x "$APP" --export default 'is_open() const'
    cxxprobe -q -x "$APP" --export typed 'is_open=is_open() const'
    cxxprobe -q -x "$APP" 'is_open(int) const'
    assert_refused "on another function" cxxprobe --import default --ensure
    run -0 --separate-stderr cxxprobe --import typed --ensure --json
    assert_json '[.events[].outcome]' '["replaced"]'
}

@test "another build is refused" {
    export_some
    rebuild host/app
    assert_refused "host/app is another build" cxxprobe -x host/app --import plan -D
    rebuild
    assert_refused "$APP is another build" cxxprobe --import plan -D
}

@test "an export of two programs finds each by its build" {
    rebuild other
    cxxprobe -q -x "$APP" -a handle -x ./other -a left --export plan
    mv other moved
    assert_equal "$(cxxprobe -x ./moved --import plan -D | sed 's/.* //; s/:.*//' | xargs)" "$APP $PWD/moved"
}

@test "a program without a build id cannot be exported, and a failed export leaves the old file" {
    echo old >plan
    objcopy -R .note.gnu.build-id "$APP" anonymous
    assert_refused "--build-id" cxxprobe -x ./anonymous --export plan handle
    assert_refused "not found" cxxprobe -x "$APP" --export plan -a handle -a missing
    assert_equal "$(<plan)" old
    assert_refused "Cannot write" cxxprobe -x "$APP" --export nowhere/plan handle
}

@test "an export does not overwrite its program or its probe file, and a private export stays private" {
    echo handle >probes
    assert_refused "is an input of this run" cxxprobe -x "$APP" --from probes --export ./probes
    assert_refused "is an input of this run" cxxprobe -x "$APP" --export "$GROUP" handle
    assert_equal "$(cat probes)" handle
    cmp "$APP" "$PROGRAMS/app"
    install -m 600 /dev/null private
    cxxprobe -q -x "$APP" --export private handle
    assert_equal "$(stat -c %a private) $(tail -1 private)" "600 end"
}

@test "an option that would choose other sites or events is refused with --import, not ignored" {
    cxxprobe -q -x "$APP" --export saved tally
    for option in --split-sites --no-inlines --uretprobe --max-probes=1; do
        assert_refused "are settled" cxxprobe --import saved -D $option
    done
}

@test "an export may be saved in any common way" {
    export_some
    wanted=$(cxxprobe --import plan -D)
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/\n/' 's/^/ \t/; s/$/  /' 's/ /  /g' '1i# for the shop'; do
        assert_equal "$(sed "$edit" plan | cxxprobe --import - -D)" "$wanted"
    done
    assert_equal "$(tr '\n' '\r' <plan | cxxprobe --import - -D)" "$wanted"
}

@test "an offset that is not the start of an instruction is refused" {
    export_some
    entry=$(offset_of _Z6handleiPKc)
    move() { printf 's/^site %s 0x0 %s/site 0x%x 0x0 0x%x/' "$entry" "$entry" "$1" "${2:-$1}"; }
    assert_tampering_refused "$(move $((entry + 1)))" "$EVENTS:handle at offset"
    assert_tampering_refused "$(move 16)" "at offset 0x10"
    assert_tampering_refused "$(move 0x7fffffff)" "at offset 0x7fffffff"
    assert_tampering_refused "$(move "$(offset_of _Z6enablev)" "$entry")" "not the offset of the address"
}

@test "a semaphore, a return probe or a field that the program does not call for is refused" {
    export_some
    assert_tampering_refused 's/^(site [^ ]+) 0x0/\1 0x3010/' semaphore
    assert_tampering_refused 's/ id=%di/ id=%rdi/' "%rdi"
    assert_tampering_refused 's/ id=%di:s32/& -:other\/event/' "handle at offset"
    assert_tampering_refused 's/ id=%di:s32/&\x0b/' "no fetch has"
    assert_tampering_refused '/^site .* id=/p' "this site twice"
    assert_tampering_refused '0,/^inlined/{/^inlined/!s/^site [^=]*$/& n=%di:s32/}' "not those of the event's first site"
    cxxprobe -q -x "$APP" --export plan inside=run_round:5
    assert_tampering_refused 's/ inside p / inside r /' "inside at offset"
}

@test "a damaged or foreign file is refused, with the line" {
    export_some
    assert_tampering_refused '1s/1$/2/' "tampered: line 1: this cxxprobe reads only version 1"
    assert_tampering_refused '$d' "cut short"
    assert_tampering_refused '$aevent a b p c d -' "more after the end"
    assert_tampering_refused 's/^(event [^ ]+) tally/\1 enable/' "the group or the name is not valid"
    assert_tampering_refused 's/^(event [^ ]+) tally/\1 handle/' "an earlier event has this name"
    assert_tampering_refused 's|^event |&x/y|' "the group or the name is not valid"
    assert_tampering_refused 's|^(program [^ ]+) /|\1 |' "not absolute"
    assert_tampering_refused '/^program/d' "a site needs an event and a program"
    assert_tampering_refused 's/^site 0x/site -0x/' "a number is not valid"
    assert_refused "--from takes a file of specs" cxxprobe --import probes -D
    assert_refused "read it with --import" cxxprobe -x "$APP" --from plan -D
}
