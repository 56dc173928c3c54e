# shellcheck shell=sh disable=SC2086,SC2154
# Starts Java for ./onward and for the archive's bin/onward, which source jdk.sh and set scripts, jar and archive.

# On JDK 25 the command loads this module itself, without the warning: see VectorModule.
vector=
[ "${jdk_version%%[!0-9]*}" = 25 ] || vector="--add-modules jdk.incubator.vector"

# archive_classes EXAMPLES: an archive of loaded classes shortens every start. Java ignores one that does not fit.
archive_classes() {
    "$JAVA_HOME/bin/java" "@$scripts/java.options" $vector -XX:ArchiveClassesAtExit="$archive.$$" -jar "$jar" \
        run "$1/life/model.onnx" "$1/life/glider.png" </dev/null || true
    [ -f "$archive.$$" ] || : >"$archive.$$"
    mv -f "$archive.$$" "$archive"
}

launch() {
    set -f
    exec "$JAVA_HOME/bin/java" "@$scripts/java.options" $vector -XX:SharedArchiveFile="$archive" ${ONWARD_OPTS:-} \
        -jar "$jar" "$@"
}
