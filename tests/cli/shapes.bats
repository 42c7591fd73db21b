#!/usr/bin/env bats
# One program, as each compiler, linker and packager would ship it. Every shape must give the same answers.
load helpers
load queue

line_of() {
    grep -n "$2" "$FIXTURES/shapes/$1" | cut -d: -f1
}

# Some instruction of send(int) is from count(), inlined.
check_frames() {
    local frames
    frames=$(printf '%s\n' "$SEND+"{0..63} | cxxprobe addr2line -e queue -fipsC | sed -E 's/ \(discriminator.*//; s/:[0-9]+$//')
    assert_contains "$frames" $'count(int) at queue.h\n (inlined by) mail::Queue::send(int) at queue.cpp'
}

# Asks ./queue one question of each kind, from another folder, and lets the kernel judge the definitions.
check_shape() {
    local program=$PWD/queue
    (cd / && cxxprobe -x "$program" -D 'inlined=mail::Queue::count' -D 'static=settle' -D 'template=weigh<int> size' \
        -D 'overload=Queue::send(const mail::Header *, int) id=header->id retries sent=this->sent input' \
        -D "line=queue.cpp:$(line_of queue.cpp 'the line probe')" -D 'exit=::note%return value=$retval') >definitions
    assert_equal "$(cxxprobe -x queue -F 'mail::*' | xargs)" \
        'mail::Queue::count mail::Queue::send mail::weigh<int> mail::weigh<long>'
    assert_contains "$(cxxprobe -x queue -V "$SEND_HEADER")" $'\tretries'
    check_frames
    [[ -z $NO_LIVE_TESTS ]] || skip "resolved, but hits were not counted: $NO_LIVE_TESTS"
    record_all ./queue <definitions
    assert_event inlined 4
    assert_event static 2
    assert_event template 2 size=30,40
    assert_event overload 2 id=71,72 retries=1,2 sent=0,10 input=10,10
    assert_event line 2
    assert_event exit 6 value=1,10,2,20,30,90
}

# The test's name is the command that builds the program.
check_command() {
    # shellcheck disable=SC2086 # it is a command
    compile_queue $BATS_TEST_DESCRIPTION
    check_shape
}

@test "g++ -O2 -g -fuse-ld=bfd -no-pie" { check_command; }
@test "g++ -O2 -g -fuse-ld=gold -ffunction-sections -Wl,--gc-sections" { check_command; }
@test "g++ -O2 -g -fuse-ld=lld" { check_command; }
@test "g++ -O2 -g -fuse-ld=mold" { check_command; }
@test "clang++ -O2 -g -fuse-ld=bfd" { check_command; }
@test "clang++ -O2 -g -fuse-ld=gold -no-pie" { check_command; }
@test "clang++ -O2 -g -fuse-ld=lld -ffunction-sections -Wl,--gc-sections" { check_command; }
@test "clang++ -O2 -g -fuse-ld=mold -no-pie" { check_command; }

@test "g++ -O0 -g" { check_command; }
@test "clang++ -O0 -g" { check_command; }
@test "g++ -O2 -g -static" { check_command; }
@test "g++ -Os -g3 -static-pie" { check_command; }

@test "g++ -O2 -gdwarf-2" { check_command; }
@test "g++ -O2 -gdwarf-3" { check_command; }
@test "g++ -O2 -gdwarf-4" { check_command; }
@test "clang++ -O2 -gdwarf-2" { check_command; }
@test "clang++ -O2 -gdwarf-4" { check_command; }
@test "g++ -O2 -gdwarf-5 -gdwarf64" { check_command; }
@test "clang++ -O2 -gdwarf-5 -gdwarf64" { check_command; }

@test "g++ -O2 -gdwarf-4 -fdebug-types-section" { check_command; }
@test "g++ -O2 -gdwarf-5 -fdebug-types-section" { check_command; }
@test "clang++ -O2 -gdwarf-4 -fdebug-types-section" { check_command; }
@test "clang++ -O2 -gdwarf-5 -fdebug-types-section" { check_command; }

@test "g++ -O2 -g -flto" { check_command; }
@test "clang++ -O2 -g -flto -fuse-ld=lld" { check_command; }
@test "clang++ -O2 -g -flto=thin -fuse-ld=lld" { check_command; }

@test "g++ -O2 -gdwarf-4 -gsplit-dwarf" { check_command; }
@test "g++ -O2 -gdwarf-5 -gsplit-dwarf -gz" { check_command; }
@test "g++ -O2 -gdwarf-5 -gsplit-dwarf -fdebug-types-section" { check_command; }
@test "clang++ -O2 -gdwarf-5 -gsplit-dwarf" { check_command; }
@test "clang++ -O2 -gdwarf-5 -gsplit-dwarf=single -fsplit-dwarf-inlining" { check_command; }

# usage: check_package PACKER COMPILER FLAG...
check_package() {
    compile_queue "${@:2}" -O2 -gsplit-dwarf
    "$1" -e queue -o queue.dwp
    rm ./*.dwo
    check_shape
}

@test ".dwp from binutils, DWARF 4" { check_package dwp g++ -gdwarf-4; }
@test ".dwp from binutils, with type units" { check_package dwp g++ -gdwarf-4 -fdebug-types-section; }
@test ".dwp from LLVM, DWARF 5" { check_package llvm-dwp clang++ -gdwarf-5; }
@test ".dwp from LLVM, with type units" { check_package llvm-dwp clang++ -gdwarf-5 -fdebug-types-section; }

# usage: check_compression FORMAT SIGN_OF_IT
check_compression() {
    copy_queue
    objcopy --compress-debug-sections="$1" queue
    assert_contains "$(readelf -tW queue)" "$2"
    check_shape
}

@test "zlib sections" { check_compression zlib-gabi ZLIB; }
@test "zstd sections" { check_compression zstd ZSTD; }
@test ".zdebug sections" { check_compression zlib-gnu .zdebug_info; }

@test "dwz" {
    copy_queue
    dwz queue
    assert_contains "$(readelf -wi queue)" DW_TAG_partial_unit
    check_shape
}

@test "dwz with a supplementary file, split off and compressed as Debian does" {
    copy_queue
    cp queue twin
    dwz -m common.debug --relative queue twin
    objcopy --compress-debug-sections common.debug
    objcopy --only-keep-debug --compress-debug-sections queue queue.debug
    objcopy --strip-all --add-gnu-debuglink=queue.debug queue
    assert_section queue.debug .gnu_debugaltlink
    check_shape
}

@test "dwz with DWARF 5's .debug_sup" {
    copy_queue
    cp queue twin
    dwz --dwarf-5 -m common.debug -r queue twin
    assert_section queue .debug_sup
    check_shape
}

@test "a shared library" {
    g++ -O2 -g -fPIC -shared "$FIXTURES/shapes/queue.cpp" -o libqueue.so
    g++ -O2 "$FIXTURES/shapes/main.cpp" "$PWD/libqueue.so" -o queue
    cxxprobe -x libqueue.so -D 'inlined=count' -D 'note=note value' >definitions
    live
    record_all ./queue <definitions
    assert_event inlined 3
    assert_event note 6 value=1,10,2,20,30,90
}

every_answer() {
    cxxprobe -x shop -v -F '*' 2>/dev/null
    cxxprobe -q -x shop -D 'all=*'
}

@test "every function of a program that uses the standard library is the same in each form of its DWARF" {
    g++ -O2 -g "$FIXTURES/manual/shop.cpp" -o shop
    every_answer >plain
    (($(wc -l <plain) > 200))
    cp shop twin
    dwz -m common.debug shop twin
    diff plain <(every_answer)
    g++ -O2 -gdwarf-4 -gsplit-dwarf -fdebug-types-section "$FIXTURES/manual/shop.cpp" -o shop
    diff plain <(every_answer)
}
