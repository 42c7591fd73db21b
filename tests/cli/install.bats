#!/usr/bin/env bats
# `make install`, `make uninstall` and `make deb`, and the library as other programs link it.
load helpers

setup_file() {
    is_plain_build || return 0
    export PREFIX=$PROGRAMS/prefix
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
    project_make install
}

setup() {
    common_setup
    plain_build_only
}

# usage: assert_main_job CXXPROBE
assert_main_job() {
    assert_equal "$(env -i "$1" -x "$LIBSTDCXX" -D is_open | grep -c '^p:probe_libstdc/is_open')" 15
}

# usage: check_examples COMPILER LINKER_FLAG...
check_examples() {
    local example flags
    read -ra flags < <(pkg-config --cflags cxxprobe)
    for example in definitions frames; do
        # shellcheck disable=SC2086 # the compiler comes with its options
        $1 -Wall -Wextra -Wpedantic -Wno-missing-field-initializers -Werror "${flags[@]}" \
            "$PREFIX/share/doc/cxxprobe/examples/$example.c" -x none "${@:2}" -o $example
    done
    build queue g++ -O2 -g shapes/{main,queue}.cpp
    run -0 ./definitions "$PROGRAMS/queue" Queue::count
    assert_equal "$output" "$(cxxprobe -x "$PROGRAMS/queue" -D Queue::count)"
    assert_contains "$(./frames "$PROGRAMS/queue" "${lines[2]##*:}")" "mail::Queue::count (inlined) at "
    assert_refused "no_such_function" ./definitions "$PROGRAMS/queue" no_such_function
    assert_refused "No such file" ./frames missing 0
}

@test "the installed command does the main job, and refers to no file of the checkout" {
    assert_main_job "$PREFIX/bin/cxxprobe"
    assert_equal "$("$PREFIX/bin/cxxprobe" --version)" "cxxprobe $(pkg-config --modversion cxxprobe)"
    strace -f -o calls -e trace=%file "$PREFIX/bin/cxxprobe" -x "$LIBSTDCXX" -D is_open
    assert_lacks "$(<calls)" "\"$ROOT/"
}

@test "uninstall removes what install put under DESTDIR, and nothing else" {
    install -D /dev/null "a stage/opt/tools/bin/other"
    project_make install DESTDIR="$PWD/a stage" PREFIX=/opt/tools
    for file in bin/cxxprobe include/cxxprobe.h lib/libcxxprobe.{a,so,so.0} share/man/man3/libcxxprobe.3 \
        share/man/man1/cxxprobe.1 share/bash-completion/completions/cxxprobe share/zsh/site-functions/_cxxprobe; do
        test -e "a stage/opt/tools/$file"
    done
    grep -qx libdir=/opt/tools/lib "a stage/opt/tools/lib/pkgconfig/cxxprobe.pc"
    project_make uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/tools
    assert_equal "$(find "a stage" ! -type d -o -name '*cxxprobe*')" "a stage/opt/tools/bin/other"
}

@test "the examples, as C, with the shared library" {
    read -ra libraries < <(pkg-config --libs cxxprobe)
    check_examples 'gcc -std=c99' "${libraries[@]}" -Wl,-rpath,"$PREFIX/lib"
    assert_contains "$(readelf -d frames)" "[libcxxprobe.so.0]"
}

@test "the examples, as C++, with the static library" {
    read -ra libraries < <(pkg-config --static --libs cxxprobe)
    check_examples 'clang++ -std=c++20 -x c++' "${libraries[@]/#-lcxxprobe/-l:libcxxprobe.a}"
    assert_lacks "$(readelf -d frames)" libcxxprobe
}

@test "the libraries export the header's functions, and nothing else" {
    declared=$(gcc -w -E -P "$PREFIX/include/cxxprobe.h" | grep -oP '\bcxxprobe_\w+(?=\()' | sort -u)
    assert_equal "$(nm -D --defined-only "$PREFIX/lib/libcxxprobe.so" | awk '$2 != "A" { print $3 }' | sort)" \
        "$(awk '{ print $0 "@@CXXPROBE_0" }' <<<"$declared" | sort)"
    assert_equal "$(nm -g --defined-only "$PREFIX/lib/libcxxprobe.a" | awk 'NF == 3 { print $3 }' | sort)" "$declared"
}

@test "the library's manual names each of its functions" {
    for function in $(nm -g --defined-only "$PREFIX/lib/libcxxprobe.a" | awk 'NF == 3 { print $3 }'); do
        grep -qw "$function" "$ROOT/man/libcxxprobe.3" || fail "$function is missing"
    done
}

@test "the Debian package does the main job" {
    project_make deb DEB_FOLDER="$PWD"
    assert_contains "$(dpkg-deb --field cxxprobe_*.deb Depends)" libdw1
    dpkg-deb --extract cxxprobe_*.deb tree
    assert_main_job tree/usr/bin/cxxprobe
    test -e tree/usr/share/man/man1/cxxprobe.1.gz
}
