#!/usr/bin/env bats
# Files that are cut short under a caller of the library, at each step of its work.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

SPEC='checkout cart.customer'

setup() {
    common_setup
    build shop g++ -O2 -g -Wl,--build-id "$FIXTURES/manual/shop.cpp"
    cp "$PROGRAMS/shop" .
}

# usage: sweep FILE LENGTH FIRST_STEP   Whatever follows the cut is that error, and the cache is none the worse.
sweep() {
    local step whole
    cp "$1" original
    whole=$(CXXPROBE_CACHE_MB=0 cxxprobe -x shop -D "$SPEC")
    for ((step = $3; ; step++)); do
        cp original "$1"
        timeout 60 shrink shop "$SPEC" "$1" "$2" "$step" >calls
        grep -qx cut calls || break
        assert_equal "$(sed '1,/^cut$/d' calls | grep -v "^[a-z]*: $PWD/$1 was cut short")" ""
    done
    ((step > 10))
    assert_equal "$(grep -v '^site: \|: ok$' calls)" ""
    assert_equal "$(cxxprobe -x shop -D "$SPEC")" "$whole"
}

@test "a program that is emptied, halved, or cut inside its last page" {
    size=$(stat -c %s shop)
    for length in 0 $((size / 2)) $((size - 64)); do
        cp "$PROGRAMS/shop" .
        sweep shop "$length" 1
    done
}

@test "a compressed debug file" {
    objcopy --only-keep-debug --compress-debug-sections shop shop.debug
    objcopy --strip-all --add-gnu-debuglink=shop.debug shop
    sweep shop.debug 100 2
}

@test "a .dwo" {
    g++ -O2 -g -gsplit-dwarf -c "$FIXTURES/manual/shop.cpp"
    g++ shop.o -o shop
    cp shop.dwo whole
    for length in 0 $(($(stat -c %s whole) - 64)); do
        cp whole shop.dwo
        run -0 shrink shop "$SPEC" shop.dwo "$length" 3
        assert_contains "${lines[-1]}" "resolve: $PWD/shop.dwo was cut short"
    done
}

@test "the cached index, and the sections in it" {
    objcopy --compress-debug-sections shop
    cxxprobe -q -x shop --index build
    run -0 shrink shop "$SPEC" "$XDG_CACHE_HOME"/cxxprobe/*.index 0 5
    assert_contains "${lines[-1]}" "was cut short"
    assert_equal "$(cxxprobe -x shop -D "$SPEC")" "$(CXXPROBE_CACHE_MB=0 cxxprobe -x shop -D "$SPEC")"
}

@test "a list whose names are lost while it is printed is an error" {
    seq -f '%0999g' 1000 | sed 's/.*/.globl f&; .type f&, @function; f&: ret/' |
        gcc -shared -Wl,-z,noexecstack -x assembler - -o many
    mkfifo pipe
    cxxprobe -x many -F >pipe 2>errors 3>&- &
    { read -r && truncate -s 0 many && cat >/dev/null; } <pipe
    wait $! || result=$?
    assert_equal "$result" 234
    assert_contains "$(<errors)" "many was cut short"
}

@test "a fault in the caller's own mapping reaches its handler, or ends it as it would have" {
    ulimit -c 0
    run -42 shrink shop handler
    run -135 shrink shop default
}
