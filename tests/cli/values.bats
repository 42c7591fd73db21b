#!/usr/bin/env bats
# Arguments: what a definition says, and what the kernel then records.
# shellcheck disable=SC2016 # $params and the like are for the probe
load helpers

BUILDS=(gcc gcc-O0 clang)

setup_file() {
    local sources=(-std=c++17 -g values/objects.cpp values/elsewhere.cpp)
    build gcc g++ -O2 "${sources[@]}"
    build gcc-O0 g++ -O0 -gdwarf-4 -no-pie "${sources[@]}"
    build clang clang++ -O2 -fstandalone-debug "${sources[@]}"
}

# usage: fields PROGRAM SPEC   What -D prints after the place.
fields() {
    cxxprobe -x "$1" -D "$2" | cut -d' ' -f3-
}

# usage: check_all SPEC HITS FIELD=VALUES...   On the kernel, in each of $BUILDS.
check_all() {
    local name
    live
    for name in "${BUILDS[@]}"; do
        echo "$name"
        record "$PROGRAMS/$name" "$1"
        assert_hits "${@:2}"
    done
}

# usage: refused SPEC PART
refused() {
    assert_refused "$2" cxxprobe -x "$PROGRAMS/gcc" -D "$1"
}

@test "fields are named and typed as perf does it" {
    local spec wanted
    while read -r spec wanted; do
        assert_equal "$(fields "$PROGRAMS/gcc" "handle $spec")" "$wanted"
    done <<'END'
n n=%si:s32
x=n x=%si:s32
r r=%di:x64
r->in.a a=+64(%di):s16
r[1].id id=+88(%di):s32
r->v[2] v=+40(%di):s64
r->v:s64[4] v=+24(%di):s64[4]
s:string s_string=+0(%dx):string
s:ustring s_ustring=+0(%dx):string
r->tag:string tag=+16(%di):string
n:x n_x=%si:x32
n:u n_u=%si:u32
n:s8 n_s8=%si:s8
n:b4@1/32 n_b4_1_32=%si:b4@1/8
r->id@user id=+0(%di):s32
$params r=%di:x64 n=%si:s32 s=%dx:x64
%di arg1=%di:x64
%esi arg1=%si:x32
+u8(%di):u64 arg1=+8(%di):u64
t=+0(+8(%di)):string t=+0(+8(%di)):string
\-5:s8 arg1=\-5:s8
$stack1 arg1=+8(%sp):x64
$comm arg1=$comm:string
$arg2:s32 arg1=%si:s32
END
}

@test "a cast never reads the bits beside a value" {
    assert_equal "$(fields "$PROGRAMS/gcc" 'handle a=n:s64 b=r->in.a:u64 c=r->kind:s32')" \
        'a=%si:s32 b=+64(%di):u16 c=+72(%di):b3@0/8'
}

@test "names that would clash, or that the kernel refuses, are changed" {
    assert_equal "$(fields "$PROGRAMS/gcc" 'handle r->id r[1].id id=n n n')" \
        'r_id=+0(%di):s32 r_1_id=+88(%di):s32 id=%si:s32 n=%si:s32 n_1=%si:s32'
    refused 'handle a=n a=s' "both be named 'a'"
    refused 'handle common_pid=n' 'cannot name a value'
}

@test "members, elements, bitfields and strings" {
    check_all 'handle r->next->id r->in.a r->code r->level x=r->delta:u r->grid[1][2] r->v r->path:string r->tag:string calls' \
        1 id=2 a=-7 code=77 level=2049 x=61 grid=6 'v={10,11,-12,13}' path=/a tag=one calls=30
}

@test "a chain of pointers also records those that may be null" {
    assert_equal "$(fields "$PROGRAMS/gcc" 'handle r->id')" 'id=+0(%di):s32'
    assert_equal "$(fields "$PROGRAMS/gcc" 'handle r->next->id')" \
        'id=+0(+56(%di)):s32 r_ptr=%di:x64 r_next_ptr=+56(%di):x64'
    assert_equal "$(fields "$PROGRAMS/gcc" 'handle r->path:string r')" 'path=+0(+8(%di)):string r=%di:x64'
}

@test "enums, typedefs, references, wide numbers and structs by value" {
    check_all 'kinds $params' 1 mood=-2 port=65000 flag=1 n=41 wide_lo=4 wide_hi=3
    check_all 'by_value p.x y=p.y:u s' 1 x=3 y=4294967292 s_lo=10 s_hi=20
}

@test "members of this: bare, inherited, static, and behind smart pointers" {
    check_all 'Cart::add count this->weight Tagged::id made limit owner corner->y shared->x users sizes[1] g=::count' \
        1 count=4 weight=3 id=200 made=15 limit=64 owner=ann y=6 x=7 users=9 sizes=22 g=-1
    refused 'Cart::add id' 'Write BASE::id'
}

@test "globals: of the file, of namespaces, of classes and of other files" {
    check_all 'restock total stock secret hidden elsewhere unknown_there Cart::made right::twin' \
        1 total=11 stock=13 secret=14 hidden=-12 elsewhere=16 unknown_there=17 made=15 twin=2
    refused 'restock twin' 'left::twin or right::twin'
}

@test "a global is fetched in a way that older kernels get right, or refused" {
    local old=(setarch --uname-2.6 cxxprobe -x "$PROGRAMS/gcc")
    "${old[@]:0:2}" true || skip "the kernel's release cannot be disguised"
    [[ $("${old[@]}" -D 'restock total') =~ \ total=\+[0-9]+\(%ip\):s32$ ]]
    [[ $("${old[@]}" -D 'negate%return total') =~ \ total=\+[0-9]+\(%ip\):s32$ ]]
    assert_refused 'before Linux 7.2' "${old[@]}" --uretprobe -D 'negate%return total'
    kernel_is_at_least 7.2 || return 0

    live
    cxxprobe -x "$PROGRAMS/gcc" --uretprobe -D 'negate%return total' | install_definitions
    record_group "$GROUP" "$PROGRAMS/gcc"
    assert_hits 1 total=11
    cxxprobe -x "$PROGRAMS/gcc" --uretprobe --export plan "$GROUP:imported=negate%return total"
    assert_refused 'a kernel before 7.2' "${old[@]}" --import plan
}

@test "for older kernels, strings come first and an event is narrower" {
    local old=(setarch --uname-2.6 cxxprobe) wide=(x{1..4}'=+0(%di):x64[64]')
    "${old[@]:0:2}" true || skip "the kernel's release cannot be disguised"
    [[ $("${old[@]}" -x "$PROGRAMS/gcc" -D 'handle r->next->id r->path:string $comm') =~ :0x[0-9a-f]+\ path[^\ ]+\ arg3=[^\ ]+\ id= ]]
    assert_refused "2000 bytes" "${old[@]}" -x "$PROGRAMS/gcc" -D "handle ${wide[*]}"
    kernel_is_at_least 5.16 || return 0
    cxxprobe -q -x "$PROGRAMS/gcc" --export plan "handle ${wide[*]}"
    assert_refused "2000 bytes" "${old[@]}" --import plan -D
}

@test "a library's global is read where the executable has copied it" {
    live
    g++ -O2 -g -fPIC -shared "$FIXTURES/values/library.cpp" -o libserve.so
    g++ -O2 -DUSER "$FIXTURES/values/library.cpp" "$PWD/libserve.so" -o user
    record "$PWD/libserve.so" 'serve setting' ./user
    assert_hits 1 setting=2
}

@test "a class that is only declared takes its layout from another unit" {
    check_all 'declared o->handle b->part' 1 handle=18 part=19
}

@test "an element of a vector or a span" {
    local library
    live
    for library in libstdc++ libc++; do
        clang++ -O2 -g -std=c++20 -stdlib=$library -fstandalone-debug "$FIXTURES/values/containers.cpp" -o containers
        record "$PWD/containers" 'contained n=numbers[1] points[0].y s=some[1]'
        assert_hits 1 n=-2 y=5 s=3
        assert_contains "$(fields containers 'contained *numbers')" '=+8(%di):x64'
        assert_refused 'is no array' cxxprobe -x containers -D 'contained flags[1]'
    done
}

@test "std::string is text, and a string_view its length and bytes" {
    check_all 'texts t=s:string v=v:x8[2] w=words[1]:string' 2 t=short,long_enough_to_live_on_the_heap v_len=3,2 \
        'v_bytes={0x61,0x62},{0x78,0x79}' w=dos,dos
    refused 'texts v:string' 'need not end in a NUL'
}

@test "libc++: both places of a string's text, and its smart pointers" {
    live
    build libcxx clang++ -O2 -stdlib=libc++ -fstandalone-debug -std=c++17 -g values/{objects,elsewhere}.cpp
    record "$PROGRAMS/libcxx" 'texts s v'
    assert_hits 2 s_is_long=0,1 v_len=3,2
    assert_contains "$(head -n 1 hits)" 's_if_short="short"'
    assert_contains "$(tail -n 1 hits)" 's_if_long="long_enough_to_live_on_the_heap"'
    assert_refused 'one of two places' cxxprobe -x "$PROGRAMS/libcxx" -D 'texts s:string'
    record "$PROGRAMS/libcxx" 'Cart::add corner->y shared->x users sizes[1]'
    assert_hits 1 y=6 x=7 users=9 sizes=22
    run -0 cxxprobe trace -x "$PROGRAMS/libcxx" 'texts s v' -- "$PROGRAMS/libcxx"
    assert_contains "$output" 's="short" v="abc"'
    assert_contains "$output" 's="long_enough_to_live_on_the_heap" v="xy"'
}

@test "trace computes what a definition cannot" {
    live
    refused 'handle r->delta' 'add :u'
    refused 'Cart::add depth' '`cxxprobe trace` can show it'
    run -0 cxxprobe trace -x "$PROGRAMS/gcc" 'handle r->delta r->whole' 'Cart::add depth' 'by_value p' 'weigh w' \
        -- "$PROGRAMS/gcc"
    assert_contains "$output" 'r->delta=-3 r->whole=-100'
    ! kernel_is_at_least 6.10 || assert_contains "$output" 'depth=12' # a computed address needs BPF
    assert_contains "$output" 'p.x=3 p.y=-4'
    assert_contains "$output" 'w.id=1 w.weight=2.5'
}

@test "the innermost variable of a name counts, once it has a value" {
    BUILDS=(gcc-O0)
    check_all 'shadow:5 n sum' 1 n=400 sum=20
    check_all 'shadow:7 n' 1 n=10
    assert_refused 'no value yet' cxxprobe -x "$PROGRAMS/gcc-O0" -D 'shadow:2 sum'
    assert_refused 'no value yet' cxxprobe -x "$PROGRAMS/gcc-O0" -D 'shadow sum'
    assert_equal "$(fields "$PROGRAMS/gcc-O0" 'shadow $vars')" 'n=%di:s32'
}

@test "parameter packs, and what a lambda has captured" {
    check_all 'pack $params' 1 args=1 args_1=2
    check_all 'main::*::operator() argc first.id' 1 argc=1 id=1
    check_all 'later::*::operator() count this->weight' 1 count=4 weight=3
}

@test "unoptimised code is probed after its prologue only where that reaches more" {
    assert_equal "$(fields "$PROGRAMS/gcc-O0" 'scaled n')" 'n=%di:s32'
    BUILDS=(gcc-O0)
    check_all 'scaled $params' 1 factor=$((0x3ff8000000000000)) n=4
    check_all 'by_value p.y' 1 y=-4
    refused 'scaled factor' 'floating-point'
}

@test "results: signed, in two registers, in memory, and followed" {
    check_all 'negate%return r=$retval' 1 r=-5
    check_all 'make_span%return r=$retval' 1 r_lo=7 r_hi=8
    check_all 'make_text%return t=$retval:string' 1 t=xxx
    check_all 'next_of%return p=$retval:u8 $retval->id' 2
    assert_equal "$(field_values id <hits | cut -d, -f1)" 2
    assert_equal "$(cxxprobe -x "$PROGRAMS/gcc" --uretprobe -D 'negate%return $retval' | cut -d' ' -f3-)" 'arg1=$retval:s8'
    refused 'handle%return $retval' 'no result'
    refused 'handle $retval' 'Add %return'
}

@test "what cannot be recorded says why, with perf's exit status" {
    local spec code part
    while read -r code spec part; do
        refused "handle $spec" "$part"
        assert_equal "$spec: $status" "$spec: $code"
    done <<'END'
254 nope There are r, n, s, calls
234 r->nope Its members: id, path
234 r.id Write ->
234 r->v[4] has no element 4
234 n[0] is no array
234 n:string is no text
234 n:float is no type
234 %xmm0 is no register
234 x=$params takes no name
161 per_thread thread-local
161 r->next->next->next->next->next->next->next->next->id more pointers than the kernel follows
END
}

@test "a value that some sites lack is no field there, and under one name it is flagged" {
    run -0 --separate-stderr cxxprobe -x "$PROGRAMS/gcc" -D 'ne[gx]* c'
    assert_contains "$stderr" "not recorded at 1 of 2 sites: 'c' is no variable of next_of"
    check_all 'e=ne[gx][at][t_]* c' 3
    assert_equal "$(grep -c 'c=5 c_known=1' hits) $(grep -c 'c_known=0' hits)" '1 2'
}

@test "without debug info: registers, symbols and results" {
    live
    strip --strip-debug "$PROGRAMS/gcc" -o bare
    record "$PWD/bare" 'handle n=$arg2:s32 id=+0($arg1):s32 total t=@total:s32 shop::stock'
    assert_hits 1 n=-5 id=1 total=11 t=11 stock=13
    record "$PWD/bare" 'negate%return r=$retval:s8'
    assert_hits 1 r=-5
    assert_refused '$arg1' cxxprobe -x bare -D 'handle n'
    assert_refused 'needs debug info' cxxprobe -x bare -D 'handle $params'
}

@test "a star shows what is behind a pointer or a reference" {
    check_all 'handle *r->next *s' 1 next_id=2 next_in_a=0 s=104
    refused 'handle r->size()' 'calls a function'
}

@test "big-endian members are refused" {
    gcc -O2 -g -shared "$FIXTURES/values/big_endian.c" -o packet
    assert_refused big-endian cxxprobe -x packet -D 'port_of header->port'
    assert_refused big-endian cxxprobe -x packet -D 'port_of header->flags:x'
    assert_equal "$(fields packet 'port_of header->port:x')" 'port=+0(%di):x16'
}

@test "Rust: references, strings and results" {
    live
    rustc -g "$FIXTURES/values/tally.rs" -o tally
    record "$PWD/tally" 'tally::count word t.words step'
    assert_hits 1 word_len=5 words=7 step=2
    record "$PWD/tally" 'tally::count%return r=$retval'
    assert_hits 1 r=-5
    assert_contains "$(cxxprobe trace -q -x ./tally 'tally::greet name' -- ./tally)" 'tally::greet name="ann"'
}

@test "debug info without types is no reason to refuse a result" {
    g++ -O2 -g1 "$FIXTURES/values/moving.cpp" -o moving
    assert_equal "$(fields moving 'ten_times%return $retval:s32')" 'arg1=%ax:s32'
    assert_refused 'needs debug info' cxxprobe -x moving -D 'ten_times $params'
}

@test "what an optimiser has dropped, delayed or changed is right or refused" {
    local compiler
    live
    for compiler in g++ clang++; do
        "$compiler" -O2 -g "$FIXTURES/values/optimised.cpp" -o optimised
        assert_refused 'no caller' cxxprobe -x optimised -D 'ignored%return $retval'
        record "$PWD/optimised" 'used%return r=$retval'
        assert_hits 1 r=4
        record "$PWD/optimised" 'bump n'
        assert_hits 1 n=1
        run -0 cxxprobe trace -x optimised 'bump:3 n' -- ./optimised
        assert_contains "$output" 'n=6'
        record "$PWD/optimised" 'crowded last.id'
        assert_hits 1 id=9
    done
}

@test "a value that Clang computes from a spilled operand is right or refused" {
    local frame argument wanted
    live
    for frame in -fomit-frame-pointer -fno-omit-frame-pointer; do
        clang++ -O2 -g "$frame" "$FIXTURES/values/spilled.cpp" -o spilled
        while read -r argument wanted; do
            run cxxprobe trace -x spilled "crowded:5 v=$argument" -- ./spilled
            [[ $output == *" v=$wanted"* || $output == *"computed from a stack slot"* ]] || fail "$output"
        done <<<$'inner->y 4\nnext 8\nflag true'
        record "$PWD/spilled" 'crowded:5 outer->inner.y n'
        assert_hits 1 y=4 n=7
    done
}

@test "the result of a class with a nullptr_t is known only for GCC" {
    echo 'struct S { int n; decltype(nullptr) none; }; S make(int n) { return {n, nullptr}; } int main() {}' >null.cpp
    g++ -O2 -g null.cpp -o null
    assert_equal "$(fields null 'make%return n=$retval.n')" 'n=%ax:s32'
    clang++ -O2 -g null.cpp -o null
    assert_refused 'Cannot record' cxxprobe -x null -D 'make%return $retval.n'
}

@test "location lists in each version of DWARF, split or not" {
    local compiler options
    live
    for compiler in g++ clang++; do
        for options in -gdwarf-3 -gdwarf-4 '-gdwarf-4 -gsplit-dwarf' '-gdwarf-5 -gsplit-dwarf' '-gdwarf64 -gz' -flto; do
            echo "$compiler $options"
            # shellcheck disable=SC2086
            "$compiler" -O2 -g $options -fuse-ld=gold "$FIXTURES/values/moving.cpp" -o moving
            record "$PWD/moving" 'moving:4 n first'
            assert_hits 2 n=1,2 first=10,20
        done
    done
}

@test "a marker's operands in every form" {
    live
    g++ -O2 "$FIXTURES/values/markers.cpp" -o markers
    record "$PWD/markers" '%forms name=arg4:string'
    assert_hits 1 arg1=-7 arg2=-3 arg3=7 arg5=200 name=text
    record "$PWD/markers" '%indexed'
    assert_hits 1 'arg1=(none)' arg2=6
    kernel_is_at_least 6.10 || return 0 # only BPF computes an address
    run -0 cxxprobe trace -x markers %indexed -- ./markers
    assert_contains "$output" 'arg1=8 arg2=6'
}

@test "aarch64's calling convention" {
    local compiler
    for compiler in aarch64-linux-gnu-g++ 'clang++ --target=aarch64-linux-gnu -fuse-ld=lld'; do
        $compiler -O0 -g -shared -nostdlib "$FIXTURES/values/convention.cpp" -o arm
        assert_equal "$(fields arm 'mixed s b.c o.id last')" 's_lo=%x0:s64 s_hi=%x1:s64 c=+16(%x2):s64 id=+0(%x3):s32 last=%x4:s32'
        assert_equal "$(fields arm 'ninth h i $arg9:s32')" 'h=%x7:s32 i=+0(%sp):s32 arg3=+0(%sp):s32'
        assert_equal "$(fields arm 'span%return r=$retval')" 'r_lo=%x0:s64 r_hi=%x1:s64'
        assert_refused 'floating-point' cxxprobe -x arm -D 'floats%return $retval'
        assert_refused 'no register has to keep' cxxprobe -x arm -D 'big%return $retval'
    done
    aarch64-linux-gnu-g++ -O2 -idirafter /usr/include/"$(uname -m)"-linux-gnu "$FIXTURES/values/markers.cpp" -o markers
    assert_contains "$(fields markers %forms)" 'arg1=\-7:s32'
    assert_contains "$(fields markers %forms)" 'arg4=%x2:u64 arg5=%x3:u8'
    assert_contains "$(fields markers %indexed)" 'arg2=+2(%x0):s16'
}

@test "-V lists what can be fetched, with types as people write them" {
    run -0 cxxprobe -x "$PROGRAMS/gcc" -V texts -V scaled -V make_text
    assert_equal "$output" "$(printf '%s\n' 'Available variables at texts' $'\t@<texts+0>' $'\t\tconst char**\twords' \
        $'\t\tconst std::string&\ts' $'\t\tstd::string_view\tv' 'Available variables at scaled' $'\t@<scaled+0>' \
        $'\t\tint\tn' 'Available variables at make_text' $'\t@<make_text+0>' $'\t\tint\tn')"
    assert_contains "$(cxxprobe -x "$PROGRAMS/gcc" -V audit)" '(No matched variables)'
    assert_equal "$(cxxprobe -x "$PROGRAMS/gcc" --filter 'w*' -V texts | tail -n +3)" $'\t\tconst char**\twords'
    assert_refused 'without arguments' cxxprobe -x "$PROGRAMS/gcc" -V 'texts s'
}

@test "-V offers nothing that -D refuses" {
    local name function names
    for name in "${BUILDS[@]}"; do
        for function in handle kinds by_value Cart::add restock shadow:5 main:8; do
            names=$(cxxprobe -x "$PROGRAMS/$name" --json --externs -V "$function" | jq -r '[.. | .name? | strings] | unique | join(" ")')
            assert_contains "$names" shop::stock
            assert_lacks "$names" per_thread
            cxxprobe -x "$PROGRAMS/$name" -D "$function $names" >/dev/null
        done
    done
}

@test "-V --range also has what cannot be fetched" {
    run -0 cxxprobe -x "$PROGRAMS/gcc" --range --externs -V scaled
    [[ $output =~ \[INV\].double.factor.@\<scaled\+\[0-[0-9]+ && $output =~ \[VAL\].int.n.@\<scaled\+\[0-[0-9]+\]\> ]]
    assert_contains "$output" $'[EXT]\tint\ttotal'
    assert_contains "$(cxxprobe -x "$PROGRAMS/gcc" --json --range -V scaled | jq -r '.. | .absence? | strings')" floating-point
}

@test "unoptimised: parameters in a frame that a push has made" {
    [[ $(uname -m) == x86_64 ]] || skip "the prologue is x86-64's"
    live
    clang++ -O0 -g -mno-red-zone "$FIXTURES/values/frames.cpp" -o frames
    record "$PWD/frames" 'narrow $params'
    assert_hits 1 a=21 b=-22
}

@test "ms_abi: parameters and results, though GCC does not record it" {
    local compiler
    [[ $(uname -m) == x86_64 ]] || skip "the convention is x86-64's"
    live
    for compiler in 'g++ -O0' 'g++ -O0 -pg' 'g++ -O0 -pg -fstack-protector-all' 'g++ -O2' 'clang++ -O0' 'clang++ -O2'; do
        echo "$compiler"
        $compiler -g "$FIXTURES/values/frames.cpp" -o frames
        cxxprobe -x frames -D 'foreign $params' -D 'widened by span.first far.last' -D 'widened%return r=$retval' \
            -D 'fixed%return r=$retval' -D 'usual%return r=$retval' | install_definitions
        record_group "$GROUP" ./frames
        remove_probes "$GROUP" /nowhere
        assert_equal "$(cut -d' ' -f3- hits)" \
            "$(printf '%s\n' 'a=11 b=-12 c=13 d=14 e=15 f=16' 'by=1 first=3 last=6' 'r_first=2 r_last=7' 'r_first=31 r_last=32' 'r_first=41 r_last=42')"
    done
}

@test "an assignment that needs no code never shows the wrong one of its two values" {
    local compiler point name wanted
    live
    for compiler in g++ 'g++ -gno-variable-location-views' clang++; do
        $compiler -std=c++17 -O2 -g "$FIXTURES/values/assigned.cpp" -o assigned
        record "$PWD/assigned" 'kept n'
        assert_hits 1 n=3
        assert_refused 'dropped or delayed' cxxprobe -x assigned -D 'unstored:3 pair.first'
        while read -r point name wanted; do
            echo "$compiler: $point"
            if cxxprobe -x assigned -D "$point $name" 2>errors; then
                record "$PWD/assigned" "$point n=$name"
                assert_hits 1 "n=$wanted"
            else
                assert_contains "$(<errors)" "Cannot record $name"
            fi
        done <<'END'
first n 3
lent n 3
bound pair.first 3
hidden n 3
later n 3
later:2 n 3
local n 3
inverted n 3
inverted:3 n 65532
opened:3 handle.n 3
stacked:4 pair.second 6
paired:3 pair.second 6
delayed:4 n 6
unstored:5 pair.first 3
END
    done
}

@test "a source counts by its checksum where there is one, and not by its age" {
    cp "$FIXTURES/values/assigned.cpp" .
    clang++ -std=c++17 -O2 -gdwarf-5 assigned.cpp -o assigned
    touch -d tomorrow assigned.cpp
    assert_contains "$(cxxprobe -x assigned -D 'kept n')" 'n=\3:s32'
    sed -i -E 's/\bn [-+^|]?= /sink = /' assigned.cpp
    touch -d yesterday assigned.cpp
    assert_refused 'only the source can tell' cxxprobe -x assigned -D 'first n'
    assert_refused 'only the source can tell' cxxprobe -x assigned -s . -D 'first n'
    run -0 --separate-stderr cxxprobe -x assigned -s . -L first
    assert_contains "$stderr" 'is not the file that was compiled'
}

@test "a constant that may be the function's own needs the source" {
    mkdir src
    cp "$FIXTURES/values/assigned.cpp" src
    clang++ -std=c++17 -O2 -g src/assigned.cpp -o assigned
    mv src moved
    assert_refused 'only the source can tell' cxxprobe -x assigned -D 'kept n'
    assert_contains "$(cxxprobe -x assigned -s moved -D 'kept n')" 'n=\3:s32'
    assert_refused 'a new value' cxxprobe -x assigned -s moved -D 'first n'
    assert_equal "$(fields assigned 'use n')" 'n=%di:s32'
}
