package dev.onward.cli;

/**
 * Loads the Vector API into a running JVM. With {@code --add-modules}, every command would begin with a warning about
 * incubator modules that no flag turns off.
 */
final class VectorModule {
    private VectorModule() {}

    /** Uses the JDK's loader of agents' modules, which the jar's manifest exports. */
    static void load() {
        try {
            Class.forName("jdk.internal.module.Modules")
                    .getMethod("loadModule", String.class)
                    .invoke(null, "jdk.incubator.vector");
        } catch (ReflectiveOperationException _) {
            // If the module is then missing, the CPU back end says so and names the flag.
        }
    }
}
