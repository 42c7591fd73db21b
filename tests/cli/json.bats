#!/usr/bin/env bats
# --json: one document for every action, as docs/json.md describes it.
# shellcheck disable=SC2154 # run sets stderr
load helpers
load events

# usage: json STATUS ARGUMENT...
json() {
    run "-$1" --separate-stderr cxxprobe --json "${@:2}"
    assert_json 'keys_unsorted' '["version","action","ok","changed","events","results","notes","errors"]'
    while read -r key; do
        grep -qF "\`$key\`" "$ROOT/docs/json.md" || fail "docs/json.md lacks $key"
    done < <(jq -r '[.. | objects | keys[]] | unique[]' <<<"$output")
}

@test "a site has its function, position, inline host, address and offset" {
    build fixed g++ -O2 -g -no-pie events/app.cpp
    json 0 -x "$PROGRAMS/fixed" -D tally
    source=$FIXTURES/events/app.cpp
    address=$(offset_of _ZN4shop4leftEi "$PROGRAMS/fixed")
    assert_json '[.version, .action, .ok, .changed, (.events[] | .group, .name, (.sites | length))]' \
        '[1,"definitions",true,false,"probe_fixed","tally",2]'
    assert_json '.events[0].sites[0] | [.function, .file, .line, .inlined_in[], .address, .offset]' \
        "[\"shop::tally(int)\",\"$source\",26,\"shop::left(int)\",\"$source\",33,\"$address\",\"$(printf 0x%x $((address - 0x400000)))\"]"
    assert_equal "$(jq -r '.events[].sites[].definition' <<<"$output")" "$(cxxprobe -x "$PROGRAMS/fixed" -D tally)"
}

@test "add, list, prune and delete tell what became of each event" {
    live
    summary='[.action, .changed, (.events[] | .name, .outcome, .sites[0].state)]'
    json 0 -n -x "$APP" handle
    assert_json "$summary" '["add",false,"handle","added","current"]'
    json 0 -x "$APP" -a handle -a left
    assert_json "$summary" '["add",true,"handle","added","current","left","added","current"]'
    rebuild
    json 0 -x "$APP" --ensure left
    assert_json "$summary" '["add",true,"left","replaced","current"]'
    json 0 -l "$EVENTS:*"
    assert_json "$summary" '["list",false,"handle",null,"replaced","left",null,"current"]'
    assert_json '[.events[].sites[0] | .stale, .function]' '[true,"handle(int, char const*)",false,"shop::left(int)"]'
    json 0 --prune "$EVENTS:*"
    assert_json "$summary" '["prune",true,"handle","removed","replaced"]'
    json 0 -d "$EVENTS:*"
    assert_json "$summary" '["delete",true,"left","removed","current"]'
    json 254 -d "$EVENTS:*"
    assert_json '[.ok, .errors[].code]' '[false,"absent"]'
}

@test "-F, -L, -V, --export and --index have documents too" {
    json 0 -x "$APP" -F handle
    assert_json '[.action, .results[].signature]' '["functions","handle(int, char const*)"]'
    json 0 -x "$APP" -L handle
    assert_json '[.action, (tostring | contains("return id * 10;"))]' '["lines",true]'
    json 0 -x "$APP" -V handle
    assert_json '[.action, (.results | .. | .name? | strings)]' '["variables","id","path"]'
    json 0 -x "$APP" --export plan handle
    assert_json '[.action, .events[].name]' '["export","handle"]'
    json 0 -x "$APP" --index build
    json 0 --index show
    assert_json '[.action, .results[].path]' "[\"index\",\"$APP\"]"
    json 129 -x "$APP" --export - handle
}

@test "errors are in the document, with their lines, also those of usage" {
    printf '%s\n' "-x $APP" missing handle 'left+' >probes
    json 254 --from probes -D
    assert_json '[.ok, .events, (.errors[] | .code, .spec, .file, .line)]' \
        '[false,[],"absent","missing","probes",2,"syntax","left+","probes",4]'
    json 129 -x ./nowhere -F
    assert_json '[.errors[].code]' '["no_file"]'
    run -129 --separate-stderr cxxprobe --frobnicate --json
    assert_json '[.action, .errors[].code]' '[null,"syntax"]'
}

@test "the document is valid whatever bytes are in names and paths" {
    odd=$'"\\\x01\x7f\xff\xc3(\xed\xa0\x80\n é'
    mkdir "$odd"
    objcopy --strip-debug --redefine-sym "_Z6enablev=odd$odd" "$APP" "$odd/$GROUP"
    shown='"\"\\\u0001\u007f��(���\n é"'
    json 0 -x "$odd/$GROUP" -F 'odd*'
    assert_json '.results[0].name[3:]' "$shown"
    json 0 -x "$odd/$GROUP" -D 'odd*'
    assert_json '.events[0].sites[0] | [(.path | split("/")[-2]), .definition]' "[$shown,null]"
    json 129 -x "$odd/missing" -D "$odd"
    [[ -z $NO_LIVE_TESTS ]] || return 0
    json 0 -x "$odd/$GROUP" 'odd*'
    json 0 -l "$EVENTS:*"
    assert_json '.events[0].sites[0].function[3:]' "$shown"
}
