#!/usr/bin/env bats
# cxxprobe trace: values as they are shown, and --where.
# shellcheck disable=SC2016,SC2154 # specs have dollar signs; run sets stderr
load trace

trace_values() {
    build values g++ -O2 -g trace/values.cpp
    trace "$@" -- "$PROGRAMS/values"
}

@test "numbers, bools, characters and enums" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'numbers $params' 'paint colour'
        assert_lines "numbers tiny=-128 plain=-1 wide=-9223372036854775808 huge=18446744073709551615 flag=true letter='a'" \
            "numbers tiny=127 plain=2000000000 wide=1099511627776 huge=0 flag=false letter='\\n'" \
            'paint colour=Red' 'paint colour=Blue' 'paint colour=9'
    done
}

@test "if the debug file is written over during the trace, enums keep their names and stacks warn" {
    build values g++ -O2 -g trace/values.cpp
    objcopy --only-keep-debug "$PROGRAMS/values" values.debug
    cxxprobe trace -q -o out -x "$PROGRAMS/values" --debug-file values.debug 'paint colour' -- \
        sh -c ': >values.debug && exec "$0"' "$PROGRAMS/values"
    assert_lines 'paint colour=Red' 'paint colour=Blue' 'paint colour=9'
    objcopy --only-keep-debug "$PROGRAMS/values" values.debug
    run -0 cxxprobe trace --stack -o out -x "$PROGRAMS/values" --debug-file values.debug main -- \
        sh -c '"$0" && until [ -s out ]; do sleep 0.02; done && : >values.debug' "$PROGRAMS/values"
    assert_contains "$output" "values.debug was cut short"
}

@test "a value that is asked for in two ways has two names" {
    MECHANISM=${MECHANISMS%%$'\n'*}
    trace_values --json -n 1 'numbers plain plain:x'
    assert_json 'map(.args)' '[{"plain":-1,"plain_x":"0xffffffff"}]'
}

@test "floats, bitfields and arrays in memory, globals and the thread's name" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'audit b=account->balance r=account->rate l=account->level f=account->flags c=account->code
            h=account->history x=account->history[1]:x16 g_calls $comm'
        assert_lines 'audit b=-1234.5678 r=0.1 l=-3 f=5 c="ABCD" h={1, -2, 0} x=0xfffe g_calls=41 $comm="values"'
    done
}

@test "C strings are escaped, and a null, unreadable or cut one is marked" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'text s=chars'
        assert_lines 'text s="plain"' 'text s="a\tb\n\x1b[31m \"q\" \\ é \xff"' 'text s=""' 'text s=nullptr' \
            'text s=<unreadable>' 'text s="last"' "text s=\"$(printf 'x%.0s' {1..256})\"..."
        trace_values --string-size 4 'text s=chars' --where 's == "last" || s ~ "pl*"'
        assert_lines 'text s="plai"...' 'text s="last"'
    done
}

@test "a string that the kernel cuts for lack of room does not pass for a whole one" {
    printf '%s\n' '#include <string.h>' '__attribute__((noipa)) void say(char *a, char *b) { __asm__("" ::: "memory"); }' \
        'char x[5001]; int main() { memset(x, 120, 5000); say(x, "brief"); say("brief", x); }' | gcc -O2 -g -xc - -o sayer
    cxxprobe trace --mechanism tracefs -o out -x ./sayer 'say a b' -- ./sayer
    assert_lines 'say a=<unreadable> b=<unreadable>' 'say a="brief" b=<unreadable>'
}

@test "a string cannot turn the rest of its line round" {
    printf '%s\n' '__attribute__((noipa)) void say(const char *s) { __asm__(""); } int main() { say("a\xe2\x80\xaez"); }' |
        gcc -O2 -g -xc - -o sayer
    cxxprobe trace -o out -x ./sayer 'say s' -- ./sayer
    assert_lines 'say s="a\xe2\x80\xaez"'
}

@test "std::string and string_view are cut at their length" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'owned name' 'viewed view'
        assert_lines 'owned name="short"' 'owned name="longer than what fits inside"' 'owned name="a\x00b"' \
            'owned name=""' 'viewed view="hello"' 'viewed view="last"' 'viewed view=""' 'viewed view=<unreadable>'
    done
}

@test "libc++'s strings, from Clang" {
    build values-clang clang++ -std=c++17 -stdlib=libc++ -O2 -g -fstandalone-debug trace/values.cpp
    for MECHANISM in $MECHANISMS; do
        trace 'owned name' -- "$PROGRAMS/values-clang"
        assert_lines 'owned name="short"' 'owned name="longer than what fits inside"' 'owned name="a\x00b"' 'owned name=""'
    done
}

@test "both mechanisms show the same for the parameters of many inlined functions" {
    [[ $MECHANISMS == *bpf* ]] || skip "the kernel has only tracefs"
    build shop g++ -O2 -g manual/shop.cpp
    for MECHANISM in $MECHANISMS; do
        setarch -R cxxprobe trace --mechanism "$MECHANISM" -o out -x "$PROGRAMS/shop" 'shop::* $params' '_M_* $params' -- "$PROGRAMS/shop"
        hits >"$MECHANISM"
    done
    (($(grep -c = bpf) > 50))
    diff bpf tracefs
}

@test "a chain through a null or stray pointer is unreadable, and a real 0 is not" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'walk own=node->value next=node->next->value'
        assert_lines 'walk own=1 next=0' 'walk own=0 next=<unreadable>' 'walk own=3 next=<unreadable>' \
            'walk own=<unreadable> next=<unreadable>'
    done
}

@test "overloads, returns, lines, markers and named events have labels of their own" {
    local line
    line=$(grep -n '// marker' "$FIXTURES/trace/values.cpp" | cut -d: -f1)
    for MECHANISM in $MECHANISMS; do
        trace_values --count pay 'pay(long)%return' "values.cpp:$line" %sdt_bank:paid colours=paint
        assert_equal "$(sort -k2 out | xargs)" \
            "4 bank:paid 3 colours calls function 1 pay%return 4 pay(int, char const*) 1 pay(long) 4 pay@values.cpp:$line"
        trace_values -n 2 %sdt_bank:paid
        assert_lines 'bank:paid arg1=50' 'bank:paid arg1=100'
    done
}

@test "the kernel's return probe gives results and globals too" {
    for MECHANISM in $MECHANISMS; do
        trace_values --uretprobe 'pay(long)%return $retval g_calls'
        calls=41
        [[ $MECHANISM == bpf ]] || kernel_is_at_least 7.2 || calls='<unreadable>'
        assert_lines "pay%return \$retval=7 g_calls=$calls"
    done
}

@test "--json has typed values, and names those that are not whole" {
    for MECHANISM in $MECHANISMS; do
        trace_values --json 'numbers $params' 'paint colour' 'audit r=account->rate h=account->history'
        grep -qF '"args":{"tiny":-128,"plain":-1,"wide":-9223372036854775808,"huge":18446744073709551615,"flag":true,"letter":"a"}' out
        assert_json '.[2:] | map(.args)' '[{"colour":"Red"},{"colour":"Blue"},{"colour":9},{"r":0.1,"h":[1,-2,0]}]'
        trace_values --json --string-size 32 'text s=chars' 'owned s=name'
        assert_json '[.[1, 3, 4, 9].args.s]' '["a\tb\n\u001b[31m \"q\" \\ é �",null,null,"a\u0000b"]'
        assert_json '[.[3, 4].unreadable, .[5, 6].cut]' '[null,["s"],null,["s"]]'
    done
}

@test "--where takes values that the spec does not record, also for --count" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'pay(int, char const*) to' --where 'amount > 100'
        assert_lines 'pay to="alice"'
        trace_values --count 'pay(int, char const*)' --where 'amount <= 100' --where 'to == "bob" && amount != 50'
        assert_lines '     calls  function' '         2  pay'
        trace_values 'paint colour' 'audit' --where 'colour == Colour::Red || account->rate == 0.1'
        assert_lines 'paint colour=Red' audit
        assert_contains "$stderr" "'audit' has no value 'colour'"
    done
}

@test "hits that --where cannot decide on are left out, and counted" {
    for MECHANISM in $MECHANISMS; do
        trace_values 'walk node->value' --where '!(node->next->value != 0)'
        assert_lines 'walk node->value=1'
        assert_contains "$stderr" "left out 3 hits"
    done
}

@test "a condition that makes no sense is refused" {
    build values g++ -O2 -g trace/values.cpp
    refuses() {
        assert_refused "$1" cxxprobe trace -x "$PROGRAMS/values" "$2" --where "$3" -- true
    }
    refuses "cannot use 'amuont'" pay 'amuont > 1'
    refuses "cannot use 'Purple'" paint 'colour == Purple'
    refuses "one is a number and the other a string" text 'chars > 1'
    refuses "name one of its elements" audit 'account->history == 1'
    refuses "has '= 1' where" pay 'amount = 1'
}

SHADOWED_HITS=(shop:{'untested arg1=1','computed arg1=10','in_caller arg1=1','untested arg1=2','computed arg1=20','in_caller arg1=2','in_part arg1=2'})

@test "a semaphore that the kernel cannot raise is raised in a command, and in its libraries" {
    build shadowed clang++ -O2 -fuse-ld=lld sites/semaphores.cpp
    build static g++ -O2 -DSECTION='".bss"' -static sites/semaphores.cpp
    build libshadowed.so g++ -O2 -fuse-ld=mold -shared -fPIC sites/semaphores.cpp
    build by_library g++ "$PROGRAMS/libshadowed.so"
    for MECHANISM in $MECHANISMS; do
        for program in shadowed static by_library; do
            run -0 cxxprobe trace --mechanism "$MECHANISM" -o out %untested %computed '%in_*' -- "$PROGRAMS/$program"
            assert_lines "${SHADOWED_HITS[@]}"
            assert_contains "$output" "missed after an exec"
        done
    done
    assert_refused "has not loaded" cxxprobe trace -x "$PROGRAMS/shadowed" %in_caller -- true
}

@test "such a semaphore is raised in a running process, and lowered again" {
    build shadowed clang++ -O2 -fuse-ld=lld sites/semaphores.cpp
    for MECHANISM in $MECHANISMS; do
        rm -f requests && mkfifo requests && exec 7<>requests
        : >served
        start sh -c 'exec "$0" again <requests >served' "$PROGRAMS/shadowed"
        wait_until grep -q semaphore served
        start_trace -p "$PID" %untested %computed '%in_*'
        echo >&7
        wait_until awk 'END { exit NR < 2 }' served
        kill -TERM "$TRACER"
        wait "$TRACER"
        assert_lines "${SHADOWED_HITS[@]}"
        echo >&7
        wait_until awk 'END { exit NR < 3 }' served
        assert_equal "$(xargs <served)" "semaphore 0 semaphore 1 semaphore 0"
    done
}

@test "nothing but such a semaphore is written to, even once its library has been unloaded" {
    build libplugin.so g++ -O2 -fuse-ld=lld -shared -fPIC sites/semaphores.cpp
    build plugin_host g++ trace/plugin_host.cpp
    MECHANISM=tracefs
    mkfifo requests && exec 7<>requests
    : >served
    start sh -c 'exec "$0" "$1" <requests >served' "$PROGRAMS/plugin_host" "$PROGRAMS/libplugin.so"
    wait_until grep -q loaded served
    start_trace -p "$PID" %in_caller
    echo >&7
    wait_until grep -q unloaded served
    kill -TERM "$TRACER"
    wait "$TRACER"
    echo >&7
    wait_until grep -q changed served
    assert_equal "$(xargs <served)" "loaded 0 unloaded 0 changed 0"
}
