#!/usr/bin/env bats
# Defining, adding, listing and deleting events, with perf probe's words, streams and exit statuses.
# shellcheck disable=SC2154,SC2016 # run sets stderr; $retval is for cxxprobe
load helpers
load events

HANDLE=_Z6handleiPKc

# Runs cxxprobe as a user without privileges, on a copy of the program that is in the current folder.
as_nobody() {
    local folder
    ((EUID == 0)) || { cp "$APP" app && cxxprobe "$@"; return; }
    folder=$(mktemp -d -p "$TEST_SCRATCH")
    install -m 755 "$(command -v cxxprobe)" "$folder/cxxprobe"
    install -m 755 "$APP" "$folder/app"
    chmod 755 "$folder"
    (cd "$folder" && setpriv --reuid=65534 --regid=65534 --clear-groups ./cxxprobe "$@")
}

@test "-D prints the kernel's line on stdout, and nothing else" {
    run -0 --separate-stderr cxxprobe -x "$APP" -D handle
    assert_equal "$output" "p:$EVENTS/handle $APP:$(offset_of $HANDLE)"
    assert_equal "$stderr" ""
}

@test "-D needs no root, and adding says that it does" {
    run -0 as_nobody -x ./app -D handle
    assert_contains "$output" "p:probe_app/handle /"
    [[ -z $NO_LIVE_TESTS ]] || return 0
    for action in '-a handle' '-n handle' '-d handle'; do
        # shellcheck disable=SC2086
        run -243 as_nobody -x ./app $action
        assert_contains "$output" "Run as root (sudo); -D works without."
    done
    run -243 as_nobody -l
}

@test "an event is one function as written: overloads are numbered, copies and instantiations are not" {
    names() { cxxprobe -x "$APP" "$@" | sed 's|^[^/]*/||; s/ .*//' | xargs; }
    assert_equal "$(names -D is_open)" "is_open is_open_1"
    assert_equal "$(names -D tally)" "tally tally"
    assert_equal "$(names -D halve)" "halve halve"
    assert_equal "$(names -D 'halve value')" "halve halve_1"
    assert_equal "$(names -D both=is_open)" "both both"
    assert_equal "$(names --split-sites -D tally)" "tally tally_1"
    assert_equal "$(names -D handle -D handle)" "handle handle_1"
    assert_equal "$(names -D 'shop::left' -D $HANDLE -D 'ri*')" "shop_left $HANDLE right"
    assert_equal "$(names -D handle%return -D e=handle%return -D handle:2)" "handle__return e__return handle_L2"
}

@test "the group is the file's name, cut where the kernel would refuse it" {
    for pair in libshop-1.2.so.3=probe_libshop 'c++filt=probe_c' 7z=probe_7z .hidden=probe_; do
        cp "$APP" "${pair%=*}"
        assert_contains "$(cxxprobe -x "./${pair%=*}" -D handle)" "p:${pair#*=}/handle "
    done
    assert_contains "$(cxxprobe -x "$APP" -D mine:go=handle)" "p:mine/go "
}

@test "names that the kernel would refuse or hide become ones that record" {
    live
    long=$(printf 'n%.0s' {1..80})
    cxxprobe -q -x "$APP" -a enable -a 'Door::~Door' -a 'Door::operator[]' -a "${long}a=left" -a "${long}b=right"
    assert_equal "$(kernel_lines | wc -l)" 5
    record_group "$EVENTS" "$APP"
    assert_hits 5
    assert_equal "$(cut -d: -f1 hits | sort -u | wc -l)" 5
}

@test "an add reports on stderr in perf's words" {
    live
    run -0 --separate-stderr cxxprobe -x "$APP" handle id path:string
    assert_equal "$output" ""
    assert_equal "$stderr" "Added new event:
  $EVENTS:handle (on handle in $APP with id path:string) is handle(int, char const*)

You can now use it in all perf tools, such as:

	perf record -e $EVENTS:handle -aR sleep 1"
    record_group "$EVENTS" "$APP"
    assert_hits 3 id=1,2,3 path_string=/index,/index,/index
}

@test "a first word that is a path is the target, and options may follow the spec" {
    live
    run -0 cxxprobe "$APP" handle id -q
    assert_equal "$output" ""
    assert_events handle
}

@test "an add says which function each event is, and perf records them all as the hint says" {
    live
    run -0 cxxprobe -x "$APP" -a is_open
    assert_contains "$output" "Added new events:"
    assert_contains "$output" "$EVENTS:is_open (on is_open in $APP) is shop::Door::is_open() const"
    assert_contains "$output" "$EVENTS:is_open_1 (on is_open in $APP) is shop::Door::is_open(int) const"
    selector=$(sed -n 's/^\tperf record -e \(.*\) -aR sleep 1$/\1/p' <<<"$output")
    perf record -q -N --no-bpf-event -e "$selector" -R -o perf.data "$APP"
    assert_equal "$(perf script -i perf.data -F event | xargs)" "$EVENTS:is_open: $EVENTS:is_open_1: $EVENTS:is_open_1:"
}

@test "the hint works for names that perf would take for its own words" {
    live
    run -0 cxxprobe -x "$APP" -a read=handle -a peek=handle -a rad=handle -a cycles=handle -a plain=handle
    selector=$(sed -n 's/^\tperf record -e \(.*\) -aR sleep 1$/\1/p' <<<"$output")
    assert_contains "$selector" "$EVENTS:plain"
    sh -c "perf stat -x, -o counts -e $selector \"\$0\"" "$APP"
    assert_equal "$(grep "$EVENTS" counts | cut -d, -f1 | xargs)" "3 3 3 3 3"
}

@test "perf stat counts an event with several sites, and a return" {
    live
    cxxprobe -q -x "$APP" -a tally -a 'handle%return $retval'
    perf stat -x, -o counts -e "$EVENTS:tally,$EVENTS:handle__return" "$APP"
    assert_equal "$(grep "$EVENTS" counts | cut -d, -f1 | xargs)" "2 3"
}

@test "a name that is taken is an error, unless -f or a glob numbers it" {
    live
    cxxprobe -q -x "$APP" handle
    run -239 cxxprobe -x "$APP" -a left -a handle
    assert_contains "$output" 'Error: event "handle" already exists.'
    assert_equal "${lines[-1]}" "  Error: Failed to add events."
    assert_events handle
    cxxprobe -q -x "$APP" -f handle
    cxxprobe -q -x "$APP" 'hand*'
    cxxprobe -q -x "$APP" "${EVENTS}_other:handle=handle"
    assert_events handle handle_1 handle_2
    assert_equal "$(kernel_lines | wc -l)" 4
}

@test "-n says what an add or a delete would do, and changes nothing" {
    live
    dry=$(cxxprobe -n -x "$APP" handle 2>&1)
    assert_events
    assert_equal "$dry" "$(cxxprobe -x "$APP" handle 2>&1)"
    run -239 cxxprobe -n -x "$APP" handle
    run -0 cxxprobe -n -d "$EVENTS:*"
    assert_equal "$output" "Would remove event: $EVENTS:handle"
    assert_events handle
}

@test "-l shows each site's function and source, and the host of an inlined copy" {
    live
    cxxprobe -q -x "$APP" -a tally -a 'handle id' -a handle%return -a handle:2
    run -0 --separate-stderr cxxprobe -l "$EVENTS:*"
    source=$FIXTURES/events/app.cpp
    assert_equal "$output" "\
  $EVENTS:handle (on handle@$source in $APP with id)
  $EVENTS:handle_L2 (on handle:2@$source in $APP)
  $EVENTS:handle__return (on handle%return@$source in $APP)
  $EVENTS:tally (on tally@$source in $APP) inlined in shop::left(int) at $source:33
  $EVENTS:tally (on tally@$source in $APP) inlined in shop::right(int) at $source:39"
    assert_contains "$(cxxprobe -l)" "$output"
}

@test "-l works out where another tool's probes are" {
    live
    strip -g -o bare "$APP"
    add_foreign described "$APP:$(offset_of $HANDLE)" %di
    add_foreign symbol "$PWD/bare:$(printf 0x%x $(($(offset_of $HANDLE) + 3)))"
    cp bare gone
    add_foreign gone "$PWD/gone:0x1000"
    rm gone
    assert_equal "$(cxxprobe -l "$EVENTS:*")" "\
  $EVENTS:described (on handle@$FIXTURES/events/app.cpp in $APP with arg1)
  $EVENTS:gone (on 0x1000 in $PWD/gone) [stale? no file is at this path]
  $EVENTS:symbol (on handle+3 in $PWD/bare)"
}

@test "filters choose what -l shows and -d deletes" {
    live
    cxxprobe -q -x "$APP" -a left -a right -a handle -a "${GROUP}_e=handle"
    listed() { cxxprobe "$@" | sed 's/^[^:]*://; s/ .*//' | xargs; }
    assert_equal "$(listed -l "$EVENTS:*&!(left|*_e)")" "handle right"
    assert_equal "$(listed -l "${GROUP}_e" -l "$EVENTS:left")" "left ${GROUP}_e"
    assert_equal "$(listed -l "$EVENTS/left")" ""
    run -0 --separate-stderr cxxprobe -d "$EVENTS:*t" -d "${GROUP}_e"
    assert_equal "$stderr" "Removed event: $EVENTS:left
Removed event: $EVENTS:right
Removed event: $EVENTS:${GROUP}_e"
    assert_events handle
    run -254 cxxprobe -d "$EVENTS:left"
    assert_equal "$output" "\"$EVENTS:left\" does not hit any event."$'\n  Error: Failed to delete events.'
    assert_refused "A whole group is '$EVENTS:*'" cxxprobe -d "$EVENTS"
    assert_events handle
}

@test "-d removes what it can, and reports what is in use" {
    live
    cxxprobe -q -x "$APP" -a handle -a left -a right
    start_recording "$EVENTS/left"
    run -254 cxxprobe -d "$EVENTS:*"
    assert_contains "$output" "$EVENTS:left is in use. Stop the perf record"
    assert_contains "$output" "Could not remove event: $EVENTS:left"
    assert_contains "$output" "Removed event: $EVENTS:right"
    assert_lacks "$output" "Removed event: $EVENTS:left"
    assert_events left
}

@test "tracefs is mounted if it is not" {
    live
    unshare --mount sh -ec 'umount -a -l -t tracefs,debugfs; ! test -e "$1/uprobe_events"; cxxprobe -q -x "$2" handle
        mountpoint -q "$1"' sh "$TRACEFS" "$APP"
    assert_events handle
}

@test "-v tells the story, and -q leaves only stdout" {
    run -0 --separate-stderr cxxprobe -v -x "$APP" --no-inlines -D 'shop::*'
    assert_contains "$stderr" "Open Debuginfo file: $APP"
    die=$(readelf --debug-dump=info "$APP" | sed -n 's/^ <[0-9]*><\([0-9a-f]*\)>.*DW_TAG_subprogram.*/\1/p' | paste -sd'|')
    grep -qE "^Matched function: left \[($die)\]" <<<"$stderr"
    assert_contains "$stderr" "$(offset_of _ZN4shop4leftEi)"
    grep -q 'Skipped.*tally' <<<"$stderr"
    run -254 cxxprobe -q -x "$APP" -D missing
    assert_equal "$output" ""
}

@test "a target that cannot be probed gets its cause and the next step" {
    echo '#!/bin/sh' >script
    head -c 3000 "$APP" >truncated
    objcopy --only-keep-debug "$APP" app.debug
    strip -o stripped "$APP"
    assert_refused "is not an ELF file" cxxprobe -x ./script -D handle
    assert_refused "Copy or install it again" cxxprobe -x ./truncated -D handle
    assert_refused "is a debug file" cxxprobe -x ./app.debug -D handle
    assert_refused "Build it with -g" cxxprobe -x ./stripped -D handle
    assert_refused "is a folder" cxxprobe -x "$PWD" -D handle
    assert_refused "Probe point 'handel' not found" cxxprobe -x "$APP" -D handel
    assert_refused "--max-probes" cxxprobe -x "$APP" --max-probes 1 -D tally
}

@test "a program for another architecture is defined, but not added" {
    live
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    aarch64-linux-gnu-g++ -O2 -g "$FIXTURES/events/app.cpp" -o "$APP"
    cxxprobe -x "$APP" -D handle
    assert_refused "is for another architecture" cxxprobe -x "$APP" handle
    assert_events
}

@test "one bad spec adds nothing" {
    live
    run -254 cxxprobe -x "$APP" -a handle -a missing -a left
    assert_events
}

@test "a wrong command line exits as perf probe does" {
    check() {
        run "-$1" --separate-stderr cxxprobe "${@:3}"
        assert_equal "$output" "" && assert_contains "$stderr" "$2"
    }
    check 129 "Nothing to do"
    check 129 "Unknown option -Z" -Z
    check 129 "one kind of action" -x "$APP" -D handle -l
    check 129 "'id' follows no option" -x "$APP" -D handle id
    check 129 "Name a program with -x" ./app -F
    check 129 "No such file" -x ./missing -D handle
    check 129 "needs a value" -x
    check 129 "--max-probes takes one number" --max-probes=many -x "$APP" -D handle
    check 129 "handle+" -x "$APP" -D handle+
    check 234 "handle+" -x "$APP" handle+
    check 234 "applies to the specs after it" -D handle -x "$APP"
    check 234 "use --symfs" -x "$APP" --debug-file . -D handle
    check 234 "-l takes no target" -x "$APP" -l
    check 234 "exclude each other" -q -v -x "$APP" -D handle
    check 234 "use perf probe" -D do_sys_open
    check 234 "Use perf probe" -m ext4 -D ext4_sync_file
    check 129 "show, build or clear" --index drop
    check 129 "--index build needs -x" --index build
    check 129 "use --export FILE" --cache -x "$APP" -a handle
}

@test "output that cannot be written is an error" {
    run -255 sh -c 'cxxprobe -x "$1" -D handle >/dev/full' sh "$APP"
    assert_contains "$output" "No space left on device"
}

@test "help, alone or before a subcommand, is --help" {
    assert_equal "$(cxxprobe help)" "$(cxxprobe --help)"
    for name in trace addr2line script report; do
        run -0 cxxprobe help $name
        assert_contains "$output" "Usage: cxxprobe $name"
    done
}

@test "--help and the manual name every option" {
    help=$(cxxprobe --help)
    manual=$(sed 's/\\-/-/g' "$ROOT/man/cxxprobe.1")
    while read -r option; do
        assert_contains "$manual" "--$option"
        [[ $option =~ ^(bootconfig|cache|demangle-kernel|module|vmlinux)$ ]] || assert_contains "$help" "--$option"
    done < <(sed -n 's/^ *{"\([a-z-]*\)", [a-z]*_argument.*/\1/p' "$ROOT/src/cli/probe_options.c")
}
