package dev.onward.cuda.runtime;

import dev.onward.backend.Launch;
import dev.onward.cuda.compile.Choices;
import java.util.SequencedMap;

/**
 * Launches that do the same work, for tuning to choose from.
 *
 * @param layer equal for work of the same kind and size, which gets the same choice
 * @param entries by the name that is saved, the likeliest first
 */
public record Contest(Choices choices, String layer, SequencedMap<String, KernelLaunch> entries) implements Launch {
    @Override
    public void run() {
        entries.firstEntry().getValue().run();
    }
}
