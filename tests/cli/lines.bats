#!/usr/bin/env bats
# -L, and the ways to name a line.
# shellcheck disable=SC2154 # $stderr is set by run
load helpers

setup() {
    common_setup
    build plain g++ -O0 -g sites/listing.cpp
    PLAIN=$PROGRAMS/plain SOURCE=$FIXTURES/sites/listing.cpp
}

# A program whose source, ./moved/listing.cpp, is no longer where its debug info says.
build_moved() {
    mkdir src
    cp "$SOURCE" src/
    g++ -O0 -g src/listing.cpp -o program
    mv src moved
}

@test "-L FUNC lists each overload, and numbers the lines that have code" {
    assert_equal "$(cxxprobe -x "$PLAIN" -L total)" "<total@$SOURCE:0>
      0  __attribute__((noinline)) int total(int count)
      1  {
      2      int sum = 0;
             // No code here.
      4      for (int i = 0; i < count; i++)
      5          sum += sink;
      6      return sum;
      7  }

<total@$SOURCE:0>
      0  __attribute__((noinline)) int total(const char *text)
      1  {
      2      return *text;
      3  }"
}

@test "-L takes ranges of a function and of a file" {
    assert_equal "$(cxxprobe -x "$PLAIN" -L 'total(int):5+2')" "<total(int)@$SOURCE:5>
      5          sum += sink;
      6      return sum;"
    assert_equal "$(cxxprobe -x "$PLAIN" -L listing.cpp:5-6)" "<$SOURCE:5>
      5      int sum = 0;
             // No code here."
    assert_equal "$(cxxprobe -x "$PLAIN" -L sites/listing.cpp | wc -l)" 27
}

@test "-L shows a function that is only inlined, to its closing brace" {
    for compiler in g++ clang++; do
        build $compiler-O2 $compiler -O2 -g sites/listing.cpp
        run -0 cxxprobe -x "$PROGRAMS/$compiler-O2" -L reset
        assert_equal "${lines[3]}|${lines[4]}|${#lines[@]}" "      2      sink = value;|         }|5"
    done
}

@test "-L numbers just the lines that can be probed" {
    for flags in 'g++ -O0' 'g++ -O2' 'clang++ -O0' 'clang++ -O2'; do
        # shellcheck disable=SC2086 # a compiler and its flag
        build "copies${flags// /}" $flags -g sites/copies.cpp
        program=$PROGRAMS/copies${flags// /}
        for point in drive looping copies.cpp; do
            cxxprobe -x "$program" --json -L $point |
                jq -r --arg point $point '.results[].lines[] | "\($point):\(.relative // .line) \(.probeable)"' >listed
            cut -d' ' -f1 listed | sites "$program" | sed 's/^refused/false/; s/^[ew].*/true/' |
                paste -d' ' listed - | awk -v flags="$flags" '$2 != $3 { print flags, $0 }' >differences
            assert_equal "$(<differences)" ""
        done
    done
}

@test "-L --json" {
    assert_equal "$(cxxprobe -x "$PLAIN" --json -L 'total(int):3+1' | jq -c '.results[]')" \
        "$(jq -nc --arg source "$SOURCE" --arg path "$PLAIN" '{function: "total(int)", signature: "total(int)",
            file: $source, found_at: $source, path: $path,
            lines: [{line: 6, relative: 3, probeable: false, text: "    // No code here."}]}')"
}

@test "-s finds a source that has moved, for -L and for patterns" {
    build_moved
    assert_refused "Give its folder with -s DIR" cxxprobe -x program -L main
    assert_refused "These lines can be probed: 0 1 2 4 5 6 7" cxxprobe -x program -L 'total(int)'
    assert_refused "These lines can be probed: 5 7" cxxprobe -x program -L listing.cpp:5-7
    assert_contains "$(cxxprobe -x program -s moved -L main)" "<main@moved/listing.cpp:0>"
    assert_equal "$(cxxprobe -x program -s moved -D 'e=listing.cpp;*sum+=*')" "$(cxxprobe -x program -D e=listing.cpp:8)"
}

@test "line ends and a byte order mark change nothing, and control characters are shown as text" {
    build_moved
    cxxprobe -x program -s moved -L listing.cpp >wanted
    sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' moved/listing.cpp
    cxxprobe -x program -s moved -L listing.cpp | diff wanted -
    sed -i '6s/here/\x1b[2J/' moved/listing.cpp
    assert_contains "$(cxxprobe -x program -s moved -L listing.cpp:6+1)" 'No code \x1b[2J'
}

@test "a source that is newer than the program gets a warning" {
    build_moved
    mv moved src
    touch -d tomorrow src/listing.cpp
    run -0 --separate-stderr cxxprobe -x program -L main
    assert_contains "$stderr" "is newer than the program"
}

@test "a source that is no regular file, or is too short, is refused" {
    build_moved
    head -n 3 "$SOURCE" >moved/listing.cpp
    assert_refused "has only 3 lines" cxxprobe -x program -s moved -L main
    rm moved/listing.cpp
    mkfifo moved/listing.cpp
    assert_refused "Failed to find the source file" cxxprobe -x program -s moved -L main
}

@test "the line of a function's name is its entry" {
    assert_equal "$(cxxprobe -x "$PLAIN" -D e=listing.cpp:3)" "$(cxxprobe -x "$PLAIN" -D 'e=total(int)')"
}

@test "what has no line says why" {
    assert_refused "-L listing.cpp numbers the lines" cxxprobe -x "$PLAIN" -D listing.cpp:6
    assert_refused "its name on line 3. For a line of the file, use listing.cpp:11" cxxprobe -x "$PLAIN" -D 'total(int):11'
    assert_refused "no line matches" cxxprobe -x "$PLAIN" -D 'total;nothing'
    assert_refused "no source file whose path ends in other.cpp" cxxprobe -x "$PLAIN" -L other.cpp
    strip --strip-debug -o symbols "$PLAIN"
    assert_refused "Source lines need debug info" cxxprobe -x symbols -L total
    assert_refused "Source lines need debug info" cxxprobe -x symbols -D listing.cpp:5
}
