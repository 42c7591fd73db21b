# shellcheck shell=bash
# For `load queue` after `load helpers`: builds the program of fixtures/shapes, and knows what probes on it must record.
# shellcheck disable=SC2034 # the test files use the constants

SEND=_ZN4mail5Queue4sendEi
SEND_HEADER=_ZN4mail5Queue4sendEPKNS_6HeaderEi

# usage: compile_queue COMPILER FLAG...   Makes ./queue, by way of ./main.o and ./queue.o.
compile_queue() {
    "$@" -w -c "$FIXTURES"/shapes/{main,queue}.cpp && "$@" -w main.o queue.o -o queue
}

# Copies a plain build to ./queue.
copy_queue() {
    build queue g++ -O2 -g -Wl,--build-id shapes/{main,queue}.cpp && cp "$PROGRAMS/queue" .
}

# usage: split_debug_info PROGRAM DEBUG_FILE [OBJCOPY_OPTION...]   Strips PROGRAM, with those options.
split_debug_info() {
    mkdir -p "$(dirname "$2")" && objcopy --only-keep-debug "$1" "$2" && objcopy --strip-all "${@:3}" "$1"
}

build_id() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID:/ { print $3 }'
}

# The path under a debug folder at which PROGRAM's debug file is looked for.
build_id_path() {
    build_id "$1" | sed -E 's|(..)(.*)|.build-id/\1/\2.debug|'
}

# usage: symbol_offset PROGRAM SYMBOL   The file offset, as binutils sees it and as -D prints it.
symbol_offset() {
    local address type offset start size
    address=0x$(readelf -sW "$1" | awk -v name="$2" '$8 == name && $7 != "UND" { print $2; exit }')
    while read -r type offset start _ size _; do
        [[ $type == LOAD ]] && ((address >= start && address < start + size)) && printf '0x%x\n' $((address - start + offset))
    done < <(readelf -lW "$1") | grep .
}

# usage: offsets ARGUMENT...   The file offset of each definition that cxxprobe prints, in order of address.
offsets() {
    local definitions
    definitions=$(cxxprobe "$@") || return
    sed -E 's/^[^ ]+ [^ ]+:(0x[0-9a-f]+).*/\1/' <<<"$definitions" | sort
}

# usage: assert_section FILE NAME
assert_section() {
    assert_contains "$(readelf -SW "$1" 2>/dev/null)" " $2 "
}

# usage: assert_event EVENT COUNT [FIELD=V1,V2,...]...   About the hits of EVENT in the file ./all-hits.
assert_event() {
    grep -a "^$1\(__return\)\?: " all-hits >"$BATS_TEST_TMPDIR/hits" || true
    assert_hits "${@:2}" || fail "for the event $1"
}

# usage: record_all COMMAND... <DEFINITIONS
record_all() {
    install_definitions && record_group "$GROUP" "$@" && mv "$BATS_TEST_TMPDIR/hits" all-hits
}

# usage: assert_has_debug_info PROGRAM [OPTION...]   count() exists only inlined, so no symbol can tell of it.
assert_has_debug_info() {
    assert_equal "$(offsets -x "$@" -D Queue::count | wc -l) sites" "3 sites"
}
