#!/usr/bin/env bats
# Names as people type and paste them, -F, and what is said of a name that is not there.
load helpers

setup_file() {
    build shop g++ -O2 -g names/shop.cpp -x c names/other.c
}

setup() {
    common_setup
    SHOP=$PROGRAMS/shop
}

listed() {
    cxxprobe -x "$SHOP" "$@" 2>/dev/null | paste -sd ' '
}

site_count() {
    cxxprobe -x "$1" -D "$2" | wc -l
}

sites_of() {
    cxxprobe -x "$SHOP" -D "$1" | cut -d' ' -f2
}

# usage: names_lead_back PROGRAM COUNT TOOL...
names_lead_back() {
    local tool
    round_trip "$1" 1 "$2"
    for tool in "${@:3}"; do
        "$ROOT/tests/print-names" "$tool" "$1" "$2" | round_trip "$1"
    done
}

@test "every name of GCC's leads back to its function, as each tool prints it" {
    build gcc g++ -std=c++20 -w -g names/odd.cpp
    names_lead_back "$PROGRAMS/gcc" 1000 c++filt perf gdb
}

@test "so do those of GCC's clones and inlined copies" {
    build gcc-O2 g++ -std=c++20 -w -g -O2 names/odd.cpp
    names_lead_back "$PROGRAMS/gcc-O2" 1000 c++filt perf
}

@test "so do Clang's, with debug info and without" {
    build clang clang++ -std=c++20 -w -g -O1 names/odd.cpp
    names_lead_back "$PROGRAMS/clang" 1000 c++filt perf gdb
    strip --strip-debug -o symbols-only "$PROGRAMS/clang"
    names_lead_back symbols-only 1000 c++filt
}

@test "so do Rust's, in both manglings" {
    build legacy rustc --edition 2021 -g names/odd.rs
    build v0 rustc --edition 2021 -g -C symbol-mangling-version=v0 names/odd.rs
    local program
    for program in "$PROGRAMS/legacy" "$PROGRAMS/v0"; do
        names_lead_back "$program" 300 c++filt perf
        "$ROOT/tests/print-names" gdb "$program" | grep -P '\todd::' | round_trip "$program"
    done
}

@test "so do those of random functions of libstdc++" {
    names_lead_back "$LIBSTDCXX" 300 c++filt perf
}

@test "a name may be spelled as in the source" {
    assert_equal "$(cxxprobe -x "$SHOP" -D 'shop::Cart::add(Price)')" "$(cxxprobe -x "$SHOP" -D 'shop::Cart::add(long)')"
    assert_equal "$(site_count "$SHOP" 'from_c(const char *text)')" 1
    assert_refused "not found" cxxprobe -x "$SHOP" -D 'from_c(int)'
}

@test "a function's name is not taken for the return type of a call among its arguments" {
    assert_refused "'price.size()' calls a function" cxxprobe -x "$SHOP" -D 'Cart::total price.size()'
}

@test "an inherited constructor goes by either class's name" {
    assert_equal "$(listed -F 'Refund::*')" "shop::Refund::Payment"
    assert_equal "$(site_count "$SHOP" Refund::Payment)" 1
    assert_equal "$(site_count "$SHOP" Refund::Refund)" 1
}

@test "a coroutine is counted where it is called, and not where it is resumed" {
    build gcc-O2 g++ -std=c++20 -w -g -O2 names/odd.cpp
    assert_equal "$(site_count "$PROGRAMS/gcc-O2" coroutine)" 1
}

@test "lambdas that exist only inlined are told apart by their position" {
    run -0 cxxprobe -x "$SHOP" -F 'main::*'
    assert_equal "${#lines[@]}" 2
    assert_contains "${lines[0]}" "main::{lambda at "
    assert_equal "$(sites_of "${lines[0]}" && sites_of "${lines[1]}")" "$(sites_of 'main::*::operator()')"
}

@test "-F lists each name once, sorted, with the functions that exist only inlined and none without code" {
    assert_equal "$(listed -F 'shop::Cart::*')" "shop::Cart::add shop::Cart::empty shop::Cart::total"
    assert_equal "$(listed --no-inlines -F 'shop::Cart::*')" "shop::Cart::add shop::Cart::total"
    run -0 cxxprobe -x "$SHOP" -F
    assert_equal "$output" "$(LC_ALL=C sort -u <<<"$output")"
    assert_contains "$output" from_c
    assert_lacks "$output" _start
    assert_lacks "$output" puts
    assert_lacks "$output" stock_level
}

@test "-F takes perf's filters, and reads a glob as a probe point does" {
    assert_equal "$(listed -F 'Cart::* & !(add | empty)')" "shop::Cart::total"
    assert_equal "$(listed -F --filter 'tot*' --filter _start)" "_start shop::Cart::total"
    assert_equal "$(listed -F larger)" "shop::larger<int> shop::larger<long>"
    run -0 --separate-stderr cxxprobe -x "$SHOP" -F tota
    assert_equal "$output" ""
    assert_contains "$stderr" "'*tota*' matches a part of a name"
    assert_refused "a ')' is missing" cxxprobe -x "$SHOP" -F '(a|b'
}

@test "--no-demangle lists and filters mangled names" {
    assert_equal "$(listed --no-demangle -F '*Cart*')" \
        "_ZN4shop4Cart3addEPKc _ZN4shop4Cart3addEl _ZNK4shop4Cart5emptyEv _ZNK4shop4Cart5totalEv"
    assert_contains "$(listed --no-demangle -F)" _ZN4shop4Cart3addEl
}

@test "-F -v gives each overload and each static namesake its position and sites" {
    run -0 --separate-stderr cxxprobe -x "$SHOP" -v -F 'Cart::add | empty | helper'
    assert_equal "${output//"$FIXTURES/names/"/}" "$(printf '%s\t%s\t%s\n' \
        helper other.c:3 '1 site' \
        'helper(int)' shop.cpp:36 '1 site' \
        'shop::Cart::add(char const*)' shop.cpp:14 '1 site' \
        'shop::Cart::add(long)' shop.cpp:13 '1 site' \
        'shop::Cart::empty() const' shop.cpp:16 '2 sites, 2 inlined')"
    assert_lacks "$stderr" Matched
}

@test "-F -v counts an alias's and an IFUNC's sites as a probe does" {
    local libc name
    libc=$(gcc -print-file-name=libc.so.6)
    for name in strlen __libc_malloc; do
        assert_equal "$(cxxprobe -x "$libc" --json -F "$name" | jq '[.. | .sites? | numbers] | add')" \
            "$(site_count "$libc" "$name")"
    done
}

@test "-F lists a symbol that is no name" {
    objcopy --strip-debug --redefine-sym 'from_c=odd(' "$SHOP" odd
    run -0 --separate-stderr cxxprobe -x odd -v -F 'odd*'
    assert_equal "$output" $'odd(\t??:0\t1 site'
}

@test "-F without debug info lists the symbols, and says what is missing" {
    strip --strip-debug -o symbols-only "$SHOP"
    run -0 --separate-stderr cxxprobe -x symbols-only -F 'Cart::*'
    assert_equal "$output" $'shop::Cart::add\nshop::Cart::total'
    assert_contains "$stderr" "inlined copies cannot be seen"
    strip -o stripped "$SHOP"
    assert_refused "no symbols for its functions" cxxprobe -x stripped -F
}

@test "-F gives the same from the cache" {
    local arguments
    cxxprobe -x "$LIBSTDCXX" --index build
    for arguments in '-F' '-F *is_open' '--no-demangle -F' '-F basic_filebuf::*&!*open*'; do
        read -ra arguments <<<"$arguments"
        cxxprobe -x "$LIBSTDCXX" --no-index "${arguments[@]}" >wanted
        [[ -s wanted ]]
        cxxprobe -x "$LIBSTDCXX" "${arguments[@]}" | cmp - wanted
        cxxprobe -x "$LIBSTDCXX" "${arguments[@]}" | cmp - wanted
    done
}

@test "a function without code is said to be declared" {
    assert_refused "declared, but has no code" cxxprobe -x "$SHOP" -D Cart::never_defined
    assert_refused "declared, but has no code" cxxprobe -x "$SHOP" -D 'Box<int>::never_used'
    assert_refused "declared, but has no code" cxxprobe -x "$SHOP" -D optimised_out
    assert_refused "only inlined: leave out --no-inlines" cxxprobe -x "$SHOP" --no-inlines -D Cart::empty
    assert_refused "known to come from other.c" cxxprobe -x "$SHOP" -D total@other.c
    assert_refused "It is a variable" cxxprobe -x "$SHOP" -D stock_level
}

@test "an imported function leads to its library" {
    assert_refused "imported: probe libc.so.6 instead" cxxprobe -x "$SHOP" -D puts
    assert_refused "imported: probe libstdc++.so.6 instead" cxxprobe -x "$SHOP" -D 'operator new(size_t)'
}

@test "a slip gets the nearest names" {
    assert_refused $'nearest names are:\n  shop::Cart::total\n' cxxprobe -x "$SHOP" -D totla
    assert_refused $'nearest names are:\n  shop::Cart::add\n' cxxprobe -x "$SHOP" -D cart::add
    assert_refused $'are:\n  shop::Cart::add(char const*)\n  shop::Cart::add(long)\n' cxxprobe -x "$SHOP" -D 'add(int)'
    assert_refused $'are:\n  shop::larger<int>(int, int)\n' cxxprobe -x "$SHOP" -D 'larger<char>'
    assert_refused "-F lists the functions" cxxprobe -x "$SHOP" -D nothing_like_it
}

@test "a name that only debug info could have says how to get that" {
    strip --strip-debug -o symbols-only "$SHOP"
    assert_refused "Build it with -g" cxxprobe -x symbols-only -D Cart::empty
}

@test "a glob that would be dear is refused" {
    assert_refused "longer than 1024 bytes" cxxprobe -x "$SHOP" -D "*$(printf 'a%.0s' {1..1024})"
    assert_refused "more than 32 wildcards" cxxprobe -x "$SHOP" -D "*$(printf '?%.0s' {1..32})x"
    assert_refused "more than 32 wildcards" cxxprobe -x "$SHOP" -F "$(printf '[a-z]%.0s' {1..33})"
}

@test "a typedef or an alias serves as a scope" {
    local compiler alias own
    for compiler in g++ clang++; do
        build "aliases-$compiler" "$compiler" -std=c++17 -g names/scope_aliases.cpp
        SHOP=$PROGRAMS/aliases-$compiler
        while read -r alias own; do
            own=$(sites_of "$own")
            [[ $own ]]
            assert_equal "$(sites_of "$alias")" "$own"
        done <<'END'
document::parse basic_document<unsigned long>::parse
vendor::frozen::parse(int) basic_document<unsigned long>::parse(int)
document::document basic_document<unsigned long>::basic_document
document::~document basic_document<unsigned long>::~basic_document
small::record::* basic_document<char>::*
vn::start vendor::start
vn::document::parse basic_document<unsigned long>::parse
END
        assert_refused "'record' stands for vendor::v3::basic_document<" cxxprobe -x "$SHOP" -D record::parse
        assert_refused 'not found' cxxprobe -x "$SHOP" -D small::document::parse
    done
}

@test "a function that is only declared is told from a typo, wherever its name is stored" {
    local flag
    for flag in -g -gz -gdwarf64 -fno-merge-debug-strings -gsplit-dwarf '-gsplit-dwarf -gdwarf-4'; do
        echo 'struct Cart { void zap(), refill(), never_defined(); } cart; int main() {}' >cart.cpp
        # shellcheck disable=SC2086
        g++ -g $flag cart.cpp -o cart
        assert_refused 'is declared' cxxprobe -x cart -D Cart::zap
        assert_refused 'is declared' cxxprobe -x cart -D Cart::refill
        assert_refused 'is declared' cxxprobe -x cart -D Cart::never_defined
        assert_refused '-F lists' cxxprobe -x cart -D Cart::never_declared
    done
}

@test "large answers do not depend on the number of cores" {
    local first question
    first=$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')
    for question in -F --definition='all=*'; do
        cxxprobe -x "$BUILD/cxxprobe" -v --max-probes=1000000 "$question" >all 2>&1
        taskset -c "$first" cxxprobe -x "$BUILD/cxxprobe" -v --max-probes=1000000 "$question" >one 2>&1
        (($(wc -l <all) > 500))
        cmp all one
    done
}
