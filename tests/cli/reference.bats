#!/usr/bin/env bats
# Random names of real programs resolve to what a plain libdw walk finds.
load helpers

# usage: check_against_walk PROGRAM COUNT
check_against_walk() {
    run plain_walk "$1" 1 "$2"
    assert_contains "$output" ", 0 wrong"
    assert_contains "$output" "$2 names, "
}

@test "libstdc++" {
    check_against_walk "$LIBSTDCXX" 500
}

@test "libc" {
    check_against_walk "/usr/lib/$(uname -m)-linux-gnu/libc.so.6" 500
}

@test "optimised C++ from GCC" {
    g++ -std=c++17 -O2 -g -shared -fPIC "$ROOT/bench/unit.cc" -o unit.so
    check_against_walk unit.so 200
}

@test "optimised C++ from Clang" {
    clang++ -std=c++17 -O2 -g -shared -fPIC "$ROOT/bench/unit.cc" -o unit.so
    check_against_walk unit.so 200
}

@test "the well-known names of libstdc++" {
    local name count
    while read -r name count; do
        assert_equal "$name: $(cxxprobe -x "$LIBSTDCXX" -D "$name" | wc -l)" "$name: $count"
    done <<END
is_open 15
showmanyc 9
std::basic_fstream::is_open 4
_ZNKSt15basic_fstreamXXIwSt11char_traitsIwEE7is_openEv 1
_ZNKSt13basic_fstreamIwSt11char_traitsIwEE7is_openEv 1
END
}

@test "a copy that GCC hides in a thunk is told of" {
    g++ -std=c++17 -O2 -g "$FIXTURES/cases/variants/main.cpp" -o variants
    run cxxprobe -x variants -D 'Shared::~Shared'
    assert_contains "$output" "in ~Joined: a thunk has a copy"
}
