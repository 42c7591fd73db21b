#!/usr/bin/env bats
# Damaged and outsize programs: each limit of docs/limits.md on them, and that damage never passes as a whole answer.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

# 2 GB, and 10 s of processor time. Sanitizers and emulators need more address space than that, and go without.
setup() {
    common_setup
    CAP=(prlimit --as=2000000000 --cpu=10)
    [[ -z ${EMULATOR-} ]] && ("${CAP[@]}" cxxprobe --version) &>/dev/null || CAP=(env)
}

capped() {
    "${CAP[@]}" cxxprobe "$@"
}

# usage: units [MACRO=VALUE...]   Makes ./units.
units() {
    gcc -shared -nostdlib "${@/#/-D}" "$FIXTURES/damage/units.S" -o units
}

# The second unit's damage must stop each answer that would lack its code.
assert_searches_refused() {
    assert_refused "$1" capped -x units -D work
    assert_equal "$output" ""
    assert_contains "$stderr" "/units: "
    assert_refused "$1" capped -x units -D 'w*'
    assert_refused "$1" capped -x units -V work
}

# An address in the sound unit gets its frames, and one in the other a warning.
assert_frames_warn() {
    run --separate-stderr capped addr2line -e units -fips host1+1 host2+1
    assert_equal "${lines[*]:0:2}" "work at work.c:2  (inlined by) host1 at work.c:10"
    assert_contains "${lines[-1]}" "host2 at "
    assert_contains "$stderr" "Warning: $PWD/units: the debug info is damaged"
    assert_contains "$stderr" "$1"
}

# usage: patch_section FILE SECTION OFFSET PERL_EXPRESSION
patch_section() {
    local start
    start=$(readelf -SW "$1" | sed -n "s/.* $2  *[A-Z]*  *\w* \(\w*\) .*/\1/p")
    perl -e "print $4" | dd of="$1" bs=1 seek=$((0x$start + $3)) conv=notrunc status=none
}

# A program with one function, whose symbol is read from standard input.
named() {
    perl -ne 'chomp; print ".text\n.globl $_\n.type $_, \@function\n$_: nop\nret\n.size $_, 2\n"' |
        gcc -shared -nostdlib -Wl,-z,noexecstack -x assembler - -o named
}

@test "undamaged, both units answer, and nothing is said" {
    units
    run --separate-stderr capped -x units -D 'work value'
    assert_equal "$(grep -c ' value=%bx:s32$' <<<"$output")$stderr" 2
    run --separate-stderr capped addr2line -e units -fips host2+1
    assert_equal "${lines[*]}$stderr" "work at work.c:2  (inlined by) host2 at work.c:20"
}

@test "list entries that count from a linker's tombstone are left out" {
    units
    sound=$(capped -x units -D 'work value' && capped addr2line -e units -fips host2 host2+1 host2+2)
    for tombstone in -1 -2; do
        units "TOMBSTONE=$tombstone"
        assert_equal "$(capped -x units -D 'work value' && capped addr2line -e units -fips host2 host2+1 host2+2)" "$sound"
    done
}

@test "damage in the entries of one unit stops searches and listings, and is a warning for its addresses" {
    while IFS='|' read -r macro cause; do
        units "$macro"
        assert_searches_refused "$cause"
        assert_refused "$cause" capped -x units -F
        assert_refused "$cause" capped -x units -D work.c:2
        assert_frames_warn "$cause"
    done <<EOF
VERSION=9|DWARF version is not
ABBREVIATIONS=9999|abbreviation table runs past
COPY_CODE=77|unknown code
BLANK_BYTES=50|part of a unit is blank
EOF
}

@test "a reference that goes round in a circle, or nowhere" {
    while IFS='|' read -r macro cause; do
        units "$macro"
        assert_searches_refused "$cause"
        assert_refused "$cause" capped -x units -F
        assert_frames_warn "get no names"
    done <<EOF
ORIGIN=itself|go round in a circle
ORIGIN=nowhere|which is in no unit
NAME=99999|outside the table of strings
EOF
}

@test "a type that is itself, or nowhere, gives no value" {
    for type in number nowhere; do
        units TYPE=$type
        run --separate-stderr capped -x units -D 'work value'
        assert_equal "$(grep -c value= <<<"$output")" 1
        assert_contains "$stderr" "not recorded at 1 of 2 sites"
        run -0 --separate-stderr capped -x units -V work
        assert_contains "$stderr" "The type of 'value' at"
    done
}

@test "a copy whose addresses are damaged is not just left out" {
    for ranges in .Lbad_ranges 99999; do
        units RANGES=$ranges
        assert_searches_refused "addresses cannot be read"
        assert_refused "addresses cannot be read" capped -x units -D work.c:2
        assert_frames_warn "addresses cannot be read"
        units RANGES=$ranges NAME=.Llong_name
        assert_refused "addresses cannot be read" capped -x units -F
    done
}

@test "nor is a unit whose line table is damaged, where a source file is asked for" {
    for offset in 3 99999; do
        units LINES=$offset
        assert_refused "line table" capped -x units -D work@work.c
        assert_refused "line table" capped -x units -D work.c:2
        assert_frames_warn "line table"
    done
}

@test "a damaged .dwo or .dwp is named" {
    echo 'int main(void) { return 0; }' >split.c
    gcc -gdwarf-4 -gsplit-dwarf -c split.c
    gcc split.o -o split
    llvm-dwp split.dwo -o package
    truncate -s -100 split.dwo
    assert_refused "split.dwo is truncated or damaged" capped -x split -D main
    mv package split.dwp
    capped -x split -D main
    patch_section split.dwp .debug_cu_index 12 "pack('V', 1 << 30)"
    assert_refused "split.dwp: its index of units is damaged" capped -x split -D main
}

@test "thousands of units in one .dwo, and one of them linked twice" {
    echo 'static int fNUMBER(int x) { return x + 1; } __attribute__((used)) static void *keep = fNUMBER;' >NUMBER.c
    clang -fPIC -g -gsplit-dwarf -S -emit-llvm NUMBER.c -o unit
    perl -0777 -ne 'for $n (1 .. 3000) { open OUT, ">$n.ll"; print OUT s/NUMBER/$n/gr }' unit
    llvm-link ./*.ll -o all.bc
    clang -fPIC -g -gsplit-dwarf -c all.bc
    clang -shared all.o -o once
    run -0 --separate-stderr capped -x once -D 'all=f[0-9]* x'
    assert_equal "$(grep -c ':s32$' <<<"$output")$stderr" 3000
    clang -fPIC -g -gsplit-dwarf -c 7.ll
    clang -shared 7.o 7.o -o twice
    assert_equal "$(capped -x twice -D 'f7 x' | cut -d' ' -f2 | sort -u | wc -l)" 2
}

@test "nesting: 1,000 levels are read, and 100,000 refused" {
    units NESTED_COPIES=1000
    assert_equal "$(capped addr2line -e units -i host2+1 | wc -l)" 1002
    units NAMESPACES=1000
    assert_equal "$(capped -x units -D work | wc -l)" 2
    for macro in NESTED_COPIES NAMESPACES; do
        units $macro=100000
        assert_searches_refused "nest deeper than the limit of 1024"
        assert_frames_warn "nest deeper than the limit of 1024"
    done
}

@test "many copies that share one long list of addresses" {
    units COPIES=50000 RANGE_ENTRIES=300000
    assert_refused "address ranges beyond the limit" capped -x units -D work
    assert_frames_warn "address ranges beyond the limit"
}

@test "a section that would inflate past the limits is refused before it is inflated" {
    units NAME_BYTES=4000000
    objcopy --compress-debug-sections=zlib units packed
    while IFS='|' read -r size cause; do
        patch_section packed .debug_str 8 "pack('Q<', $size)"
        assert_refused "$cause" capped -x packed -D work
        assert_refused "$cause" capped addr2line -e packed host1
    done <<EOF
65 << 30|the limit is 64 GiB
1 << 30|the limit is 100 to 1
100 << 20|the limit is 1032 to 1
EOF
}

@test "a compressed section that is damaged, or not of the size that it claims" {
    units NAME_BYTES=100000
    for format in zlib zstd; do
        for damage in "24|'damage' x 3" "8|pack('Q<', 100100)" "8|pack('Q<', 100001)"; do
            objcopy --compress-debug-sections=$format units packed
            patch_section packed .debug_str "${damage%|*}" "${damage#*|}"
            assert_refused ".debug_str is damaged" capped -x packed -D work
        done
    done
}

@test "names: one of 16 MiB is read, and a longer one refused, as is one without an end" {
    units NAME=.Llong_name NAME_BYTES=$((16 << 20))
    assert_equal "$(capped addr2line -e units -f host2+1 | head -n 1 | wc -c)" $(((16 << 20) + 1))
    units NAME=.Llong_name NAME_BYTES=$(((16 << 20) + 1))
    assert_searches_refused "a name longer than the limit of 16 MiB"
    units
    patch_section units .debug_str 6 "'x'"
    assert_searches_refused "its last string has no end"
}

@test "a symbol that nests or expands without end stays mangled" {
    # Each template argument repeats the one before it twice, so the name would have 2^36 parts.
    doubling=$(perl -e 'print "_Z1fI1pIiiE", map({ "S0_IS${_}_S${_}_E" } 1 .. 9, "A" .. "Z"), "Evv"')
    for symbol in "$doubling" "_Z1f$(perl -e 'print "P" x 100000')i"; do
        named <<<"$symbol"
        assert_equal "$(capped addr2line -e named -fC "$symbol" | head -n 1)" "$symbol"
        assert_equal "$(capped -x named -D '*' | wc -l)" 1
        capped -x named -F --filter='*' --verbose >/dev/null
    done
}

@test "a glob costs no more than its length times the name's, and a long one is refused" {
    perl -e 'print "a" x 50000' | named
    stars=$(perl -e 'print "*a" x 31')
    long=$(perl -e 'print "a" x 1000')
    assert_equal "$(capped -x named -D "$stars" | wc -l)" 1
    assert_refused "not found" capped -x named -D "$stars*b"
    assert_refused "not found" capped -x named -D "*${long}b"
    assert_refused "more than 32 wildcards" capped -x named -D "$stars$stars"
    assert_refused "longer than 1024 bytes" capped -x named -D "*$long$long"
    assert_refused "longer than 1024 bytes" capped -x named -F --filter="*$long$long"
    assert_refused "nested more than 64 deep" capped -x named -F --filter="$(perl -e 'print "(" x 50000')a"
}

@test "a program that is cut short anywhere is refused" {
    units
    size=$(stat -c %s units)
    for length in 0 3 40 100 $((size / 2)) $((size - 700)) $((size - 1)); do
        head -c "$length" units >short
        assert_refused "short is " capped -x short -D work
    done
}

@test "a file that shrinks while it is read gives an error, not a crash" {
    units
    mkfifo questions
    capped addr2line -e units <questions >answers 2>errors 3>&- &
    reader=$!
    exec 5>questions
    echo 0 >&5
    wait_until test -s answers
    truncate -s 0 units
    echo host2+1 >&5
    exec 5>&-
    wait "$reader" || result=$?
    assert_equal "$result" 1
    assert_contains "$(<errors)" "/units was cut short"
}
