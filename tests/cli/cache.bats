#!/usr/bin/env bats
# The index cache: when it is built, that it changes no answer, and whom it trusts.
load helpers
load queue

# usage: make_large PROGRAM   Pads its DWARF past the size from which programs are indexed, and compresses it.
make_large() {
    truncate -s 13M padding
    objcopy --add-section .debug_loc=padding "$1"
    objcopy --compress-debug-sections "$1"
}

large_queue() {
    copy_queue
    make_large queue
}

indexes() {
    find "$XDG_CACHE_HOME" -name '*.index' 2>/dev/null | wc -l
}

ask() {
    cxxprobe -x queue -v -D Queue::count -D weigh "$@" 2>&1
}

assert_same_answer() {
    assert_equal "$(ask)" "$(ask --no-index)"
}

# The index file's inode and time, which change only when it is rebuilt.
index_identity() {
    stat -c '%i %y' "$XDG_CACHE_HOME"/cxxprobe/*.index
}

@test "the second use builds the index, and the third leaves it alone" {
    large_queue
    assert_contains "$(ask)" p:probe_queue/Queue_count
    assert_equal "$(indexes)" 0
    assert_same_answer
    assert_equal "$(indexes)" 1
    local built
    built=$(index_identity)
    assert_same_answer
    assert_equal "$(index_identity)" "$built"
}

@test "a small program, --no-index and a limit of 0 leave nothing" {
    copy_queue
    ask && ask && ask
    make_large queue
    ask --no-index && ask --no-index
    CXXPROBE_CACHE_MB=0 ask && CXXPROBE_CACHE_MB=0 ask
    [[ ! -e $XDG_CACHE_HOME ]]
}

@test "build, show and clear" {
    copy_queue
    cxxprobe -x queue --index build
    assert_contains "$(cxxprobe --index show)" "$PWD/queue"
    assert_equal "$(cxxprobe --json --index show | jq -r '.. | .path? // empty')" "$PWD/queue"
    touch "$XDG_CACHE_HOME/cxxprobe/notes.txt"
    cxxprobe --index clear
    assert_equal "$(ls "$XDG_CACHE_HOME/cxxprobe")" notes.txt
    strip queue
    assert_refused "no debug info to index" cxxprobe -x queue --index build
}

@test "a process is indexed though some of its files have no debug info" {
    build waiting g++ -O2 -g events/app.cpp
    cp "$PROGRAMS/waiting" .
    cp /usr/lib/"$(uname -m)"-linux-gnu/libz.so.1 .
    objcopy --remove-section .note.gnu.build-id --remove-section .gnu_debuglink libz.so.1
    mkfifo requests
    start sh -c 'LD_PRELOAD=./libz.so.1 exec ./waiting serve <>requests >answers'
    wait_until test -s answers
    cxxprobe -p "$PID" --index build
    assert_contains "$(cxxprobe --index show)" "$PWD/waiting"
}

@test "random questions get the same bytes with the index as without" {
    local program name question
    for program in "$LIBSTDCXX" "/usr/lib/$(uname -m)-linux-gnu/libc.so.6"; do
        cxxprobe -x "$program" --index build
        cxxprobe -x "$program" --no-index -F | grep -E '^[[:alnum:]_:]+$' | shuf -n 6 --random-source="$program" >names
        assert_equal "$(wc -l <names)" 6
        while read -r name; do
            for question in "-D|$name" "-D|$name \$params" "-D|$name%return" "-D|${name%?}*" "-D|${name}x" "-V|$name" \
                "-F|${name%??}*"; do
                diff <(cxxprobe -x "$program" -v "${question%%|*}" "${question#*|}" 2>&1) \
                    <(cxxprobe -x "$program" --no-index -v "${question%%|*}" "${question#*|}" 2>&1)
            done
        done <names
        seq 160000 997 400000 | xargs printf '%x\n' >addresses
        diff <(cxxprobe addr2line -fiCe "$program" <addresses) <(cxxprobe addr2line --no-index -fiCe "$program" <addresses)
    done
}

@test "another build is not mistaken for it: with the same id, with none, in the same inode and with the same time" {
    local id
    for id in 0x1234567890 none; do
        compile_queue g++ -O2 -g -Wl,--build-id=$id
        cxxprobe -x queue --index build
        mv queue first
        compile_queue g++ -O1 -g -Wl,--build-id=$id
        assert_same_answer
        cxxprobe -x queue --index build
        touch -r queue when
        cat first >queue
        touch -r when queue
        assert_same_answer
    done
}

@test "a rebuild replaces its program's index" {
    copy_queue
    cxxprobe -x queue --index build
    compile_queue g++ -O1 -g
    cxxprobe -x queue --index build
    assert_equal "$(indexes)" 1
}

@test "a debug file that goes and comes" {
    copy_queue
    split_debug_info queue queue.debug --add-gnu-debuglink=queue.debug
    cxxprobe -x queue --index build
    mv queue.debug away
    run ask
    assert_equal "$output" "$(ask --no-index)"
    assert_lacks "$output" p:probe_queue
    mv away queue.debug
    assert_same_answer
}

@test "a .dwo that goes and comes" {
    compile_queue g++ -O2 -g -gsplit-dwarf
    cxxprobe -x queue --index build
    assert_same_answer
    mv queue.dwo away
    assert_same_answer
    cxxprobe -x queue --index build
    assert_same_answer
    mv away queue.dwo
    assert_same_answer
    assert_has_debug_info queue
}

@test "a damaged, cut or empty index is rebuilt" {
    large_queue
    cxxprobe -x queue --index build
    local index=("$XDG_CACHE_HOME"/cxxprobe/*.index) size offset
    cp "${index[0]}" good
    size=$(stat -c %s good)
    for offset in 0 20 60 4100 $((size - 200)) $((size - 1)); do
        touch -r "${index[0]}" when
        printf '\377\376' | dd of="${index[0]}" bs=1 seek="$offset" conv=notrunc status=none
        touch -r when "${index[0]}"
        assert_same_answer
        cmp good "${index[0]}"
    done
    for size in 0 100 5000; do
        truncate -s "$size" "${index[0]}"
        assert_same_answer
        cmp good "${index[0]}"
    done
}

@test "an index without its seal, as after a reboot, is checked and kept" {
    large_queue
    cxxprobe -x queue --index build
    local built
    built=$(index_identity)
    rm "$XDG_CACHE_HOME"/cxxprobe/*.seal
    assert_same_answer
    assert_equal "$(index_identity)" "$built"
    ls "$XDG_CACHE_HOME"/cxxprobe/*.seal
}

@test "what a killed run left is written over" {
    large_queue
    ask
    head -c 100000 queue >"$(ls "$XDG_CACHE_HOME"/cxxprobe/*.part)"
    assert_same_answer
    assert_equal "$(indexes)" 1
    assert_same_answer
}

@test "runs at once all get the answer, and leave one index" {
    large_queue
    local i runs=()
    for i in {1..8}; do
        ask >"answer$i" &
        runs+=($!)
    done
    wait "${runs[@]}"
    for i in {1..8}; do
        assert_equal "$(cat "answer$i")" "$(ask --no-index)"
    done
    assert_same_answer
    assert_equal "$(indexes)" 1
}

@test "the entries unused for longest go when the limit is reached" {
    large_queue
    export CXXPROBE_CACHE_MB=32
    cp queue first && cp queue second
    cxxprobe -x first --index build
    cxxprobe -x second --index build
    touch -d '1 hour ago' "$XDG_CACHE_HOME"/cxxprobe/*.seal
    cxxprobe -x first -D settle
    cxxprobe -x queue --index build
    assert_equal "$(cxxprobe --index show | grep -o "$PWD/[a-z]*$" | sort | xargs)" "$PWD/first $PWD/queue"
    CXXPROBE_CACHE_MB=5 assert_refused "CXXPROBE_CACHE_MB allows 5" cxxprobe -x second --index build
    CXXPROBE_CACHE_MB=lots assert_refused "not a number" cxxprobe --index show
}

@test "a rebuilt program's index takes the room of its old one, and of no other" {
    large_queue
    cp queue other
    export CXXPROBE_CACHE_MB=32
    cxxprobe -x other -x queue --index build
    touch queue
    cxxprobe -x queue --index build
    assert_equal "$(indexes)" 2
    assert_contains "$(cxxprobe --index show)" "$PWD/other"
}

@test "a limit on the size of files only costs time" {
    large_queue
    local wanted
    wanted=$(ask --no-index)
    assert_equal "$(ulimit -f 4000 && ask >/dev/null && ask)" "$wanted"
    assert_equal "$(indexes)" 0
}

@test "a full or read-only disk only costs time" {
    live
    large_queue
    mkdir "$XDG_CACHE_HOME"
    mount -t tmpfs -o size=1m,mode=700 none "$XDG_CACHE_HOME"
    local wanted full read_only
    wanted=$(ask --no-index)
    full=$(ask >/dev/null && ask && indexes)
    mount -o remount,ro "$XDG_CACHE_HOME"
    read_only=$(ask >/dev/null && ask)
    umount "$XDG_CACHE_HOME"
    assert_equal "$full" "$wanted"$'\n0'
    assert_equal "$read_only" "$wanted"
}

@test "a folder that others can write to is not used" {
    large_queue
    mkdir -p "$XDG_CACHE_HOME/cxxprobe"
    chmod 777 "$XDG_CACHE_HOME/cxxprobe"
    ask && ask
    assert_equal "$(ls "$XDG_CACHE_HOME/cxxprobe")" ""
    assert_refused "another user can change" cxxprobe -x queue --index build
}

@test "another user's folder gets no files, and their index is not read" {
    ((EUID == 0)) || skip "needs root"
    large_queue
    mkdir "$XDG_CACHE_HOME"
    chown nobody "$XDG_CACHE_HOME"
    ask && ask
    assert_equal "$(ls "$XDG_CACHE_HOME")" ""
    chown root "$XDG_CACHE_HOME"
    cxxprobe -x queue --index build
    chown nobody "$XDG_CACHE_HOME"/cxxprobe/*.index
    assert_same_answer
    assert_equal "$(find "$XDG_CACHE_HOME" -user nobody)" ""
}
