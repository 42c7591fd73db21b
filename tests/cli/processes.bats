#!/usr/bin/env bats
# Probes on targets as people know them: commands, libraries, processes, containers, deleted files and odd paths.
# shellcheck disable=SC2154,SC2016 # run sets stderr; some quotes are for an inner shell
load helpers
load events

# Makes $APP one that loads lib/lib$GROUP.so.
add_plugin() {
    build plugin.so g++ -O2 -g -shared -fPIC events/plugin.cpp
    mkdir lib
    cp "$PROGRAMS/plugin.so" "lib/lib$GROUP.so"
    g++ -O2 -g -DWITH_PLUGIN "$FIXTURES/events/app.cpp" -Llib "-l$GROUP" -Wl,-rpath,"$PWD/lib" -o "$APP"
}

# Starts /bin/$GROUP, stripped, in a mount namespace whose root has its debug file and is gone from ours.
start_container() {
    local id
    build static g++ -O2 -g -static -Wl,--build-id events/app.cpp
    id=$(readelf -n "$PROGRAMS/static" | sed -n 's/.*Build ID: //p')
    mkdir -p image/bin "image/usr/lib/debug/.build-id/${id:0:2}" root
    objcopy --only-keep-debug "$PROGRAMS/static" "image/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    strip -o "image/bin/$GROUP" "$PROGRAMS/static"
    serve unshare --mount sh -ec 'mount -t tmpfs none root; cp -r image/. root; rm -r image; cd root; mkdir old
        pivot_root . old; exec "$@"' sh "/bin/$GROUP"
}

@test "a command on PATH and a library by its short name" {
    live
    add_plugin
    here=$PWD
    (cd / && PATH=$here:$PATH cxxprobe -q -x "$GROUP" handle)
    (cd / && LD_LIBRARY_PATH=$here/lib cxxprobe -q -x "$GROUP" "$EVENTS:plug=plug slot")
    record_group "$EVENTS" "$APP"
    assert_hits 4
}

@test "-p looks in the program and its libraries, and says that every process is probed" {
    live
    add_plugin
    serve "$APP"
    run -0 cxxprobe -p "$PID" -a "$EVENTS:handle=handle" -a "$EVENTS:plug=plug slot"
    assert_contains "$output" "fires in every process that runs that file"
    assert_contains "$output" "in $PWD/lib/lib$GROUP.so with slot"
    record_group "$EVENTS" eval 'round && "$APP"'
    assert_hits 8
    assert_contains "$(cxxprobe -p "$PID" -x "lib$GROUP" -D plug)" "p:probe_lib$GROUP/plug $PWD/lib/lib$GROUP.so:"
    run -254 cxxprobe -p "$PID" -D handel
    assert_contains "$output" "handle"
    assert_contains "$output" "None of the other"
    run -254 cxxprobe -p "$PID" -x "lib$GROUP" -D handle
}

@test "a deleted file that still runs is probed, listed and kept" {
    live
    serve "$APP"
    rebuild
    cxxprobe -q -p "$PID" -x "$GROUP" 'handle id'
    record_group "$EVENTS" eval 'round && "$APP"'
    assert_hits 3 id=1,2,3
    assert_equal "$(cxxprobe -l "$EVENTS:*" | sed 's/.* in //')" "/proc/$PID/exe with id)"
    assert_contains "$(cxxprobe -p "$PID" -x "$GROUP" --ensure 'handle id' 2>&1)" "Kept event"
    kill "$PID"
    wait "$PID" || true
    cxxprobe -q --prune "$EVENTS:*"
    assert_events
}

@test "a container's program is probed with the debug file in its own root" {
    live
    start_container
    cxxprobe -q -p "$PID" 'handle id'
    cxxprobe -q --target-ns "$PID" -x "/bin/$GROUP" tally
    record_group "$EVENTS" round
    assert_hits 5
    assert_contains "$(cxxprobe -l "$EVENTS:handle")" "app.cpp in /proc/$PID/root/bin/$GROUP with id)"
    assert_refused "No such file" cxxprobe --target-ns "$PID" -x "$APP" -D handle
}

@test "a container's probe is current until the container has gone, whichever process it was named by" {
    live
    start_container
    first=$PID
    cxxprobe -q -p "$first" handle
    cp "$PROGRAMS/static" "/proc/$first/root/bin/other"
    serve nsenter --mount --target "$first" /bin/other
    kill "$first"
    wait "$first" || true
    cxxprobe -q --prune "$EVENTS:*"
    assert_equal "$(cxxprobe -l "$EVENTS:*" | sed 's/.* in //')" "/proc/$PID/root/bin/$GROUP)"
    kill "$PID"
    wait "$PID" || true
    cxxprobe -q --prune "$EVENTS:*"
    assert_events
}

@test "an import finds its program in a container" {
    live
    start_container
    cxxprobe -q -p "$PID" --export plan 'handle id'
    assert_equal "$(cxxprobe --target-ns "$PID" --import plan -D)" "$(cxxprobe -p "$PID" -D 'handle id')"
    cxxprobe -q -p "$PID" --import plan
    record_group "$EVENTS" round
    assert_hits 3 id=1,2,3
    serve "$APP"
    assert_refused "Process $PID has not mapped the build" cxxprobe -p "$PID" --import plan -D
}

@test "paths that no definition can spell are added, listed, ensured, exported and deleted" {
    live
    for folder in 'my build' 'job#7' $'two\nlines' 'voilà' $'tab\tand \e[31m'; do
        mkdir "$folder"
        cp "$APP" "$folder/"
        assert_refused "Adding the probe (-a) and --export work" cxxprobe -x "$folder/$GROUP" -D handle
        cxxprobe -q -x "$folder/$GROUP" --export plan handle
        cxxprobe -q --import plan
        record_group "$EVENTS" "$folder/$GROUP"
        assert_hits 3
        shown=${folder//$'\n'/\\x0a}
        assert_equal "$(cxxprobe -l "$EVENTS:*" | sed 's/.* in //')" "$PWD/${shown//$'\e'/\\x1b}/$GROUP)"
        assert_equal "$(cxxprobe -x "$folder/$GROUP" --ensure handle 2>&1)" "Kept event: $EVENTS:handle"
        cxxprobe -q -d "$EVENTS:handle"
        assert_events
    done
}

@test "a probe file names such paths, bare or in quotes" {
    live
    mkdir 'my build' 'job #7' 'job#8'
    for folder in */; do cp "$APP" "$folder"; done
    printf '%s\n' "-x my build/$GROUP # bare" handle "-x 'job #7/$GROUP' # quoted" left "-x job#8/$GROUP" right >probes
    cxxprobe -q --from probes
    assert_equal "$(cxxprobe -l "$EVENTS:*" | sed "s|.* in $PWD/||; s|/.*||" | paste -sd,)" "my build,job #7,job#8"
    cxxprobe -q -d --from probes
    assert_events
}
