#!/usr/bin/env bats
# Large compressed sections are inflated in parts, given back, and inflated again. None of that may show in an answer.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    g++ -std=c++17 -O2 -g -fPIC -c "$ROOT/bench/unit.cc" -o unit.o
    echo 'struct Far { virtual ~Far(); int id; }; int near(Far *far) { return far->id; }' >near.cc
    echo 'struct Far { virtual ~Far(); int id; }; Far::~Far() {} int total; int abc(int n) { return total += n; }' >far.cc
    for number in {10..29}; do
        perl -0777 -pe "s/unit0000/unit00$number/g" unit.o >"unit$number.o"
    done
    g++ -O2 -g -fPIC -shared unit1?.o near.cc unit2[0-8].o far.cc unit29.o -o plain.so
}

# Each of these asks for a part that an earlier step of the same run has left out.
ask() {
    cxxprobe --no-index -x big.so -D 'near far->id total'
    cxxprobe --no-index -x big.so -D near -D 'abc n' -D 'near:0 far->id'
    cxxprobe --no-index -x big.so -v -D "settle \$params"
    cxxprobe --no-index -x big.so -D abd || true
    cxxprobe --no-index -x big.so -L simulate
    nm big.so | awk '$2 == "T" { print $1 }' | cxxprobe addr2line --no-index -fie big.so
}

@test "zlib and zstd give the answers of the plain file" {
    cp "$BATS_FILE_TMPDIR/plain.so" big.so
    local section size
    for section in .debug_info .debug_line .debug_loclists; do
        size=$(size -A big.so | awk -v name="$section" '$1 == name { print $2 }')
        ((size > 2 << 20))
    done
    ask >plain 2>&1
    assert_contains "$(cat plain)" 'id=+8(%'
    for format in zlib zstd; do
        objcopy --compress-debug-sections="$format" "$BATS_FILE_TMPDIR/plain.so" big.so
        diff plain <(ask 2>&1)
    done
}
