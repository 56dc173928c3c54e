# shellcheck shell=sh
# Sourced by the other scripts: sets JAVA_HOME to a JDK 25 or later, and defines `maven`.

# A script that compiles nothing sets this to java, so that a bare runtime will do.
: "${jdk_tool:=javac}"

die() {
    echo "onward: $1" >&2
    exit 1
}

# Reads the release file, since starting each Java to ask it would be slow.
use_jdk() {
    [ -x "$1/bin/$jdk_tool" ] && [ -r "$1/release" ] || return 1
    while IFS='="' read -r key _ jdk_version; do
        jdk_version=${jdk_version%\"}
        if [ "$key" = JAVA_VERSION ] && [ "${jdk_version%%[!0-9]*}" -ge 25 ]; then
            export JAVA_HOME="$1"
            return 0
        fi
    done <"$1/release"
    return 1
}

find_jdk() {
    use_jdk "${JAVA_HOME:-}" && return
    on_path=$(command -v "$jdk_tool") && on_path=$(readlink -f "$on_path") && use_jdk "${on_path%/bin/*}" && return
    for candidate in /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* /usr/local/*jdk* \
        "${SDKMAN_DIR:-${HOME:-}/.sdkman}"/candidates/java/* "${HOME:-}"/.jdks/* \
        "${HOME:-}"/.asdf/installs/java/* "${HOME:-}"/.local/share/mise/installs/java/* \
        /Library/Java/JavaVirtualMachines/* "${HOME:-}"/Library/Java/JavaVirtualMachines/* \
        /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk /usr/local/opt/openjdk*/libexec/openjdk.jdk; do
        use_jdk "$candidate" || use_jdk "$candidate/Contents/Home" && return
    done
    die "found no JDK 25 or later; install one (such as Temurin 25 from adoptium.net) or point JAVA_HOME at it"
}

# The flags spare a short build the optimising compiler, and Maven's own warnings about this JDK.
maven() {
    command -v mvn >/dev/null || die "found no Maven; install it so that mvn is on the PATH"
    maven_flags="-XX:TieredStopAtLevel=1 --sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED"
    MAVEN_OPTS="$maven_flags ${MAVEN_OPTS:-}" mvn --batch-mode --no-transfer-progress "$@"
}

find_jdk
