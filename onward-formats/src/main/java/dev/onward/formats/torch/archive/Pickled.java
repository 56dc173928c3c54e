package dev.onward.formats.torch.archive;

import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * What a pickle holds besides {@code Long}, {@code Double}, {@code Boolean}, {@code String}, lists and maps. A map's
 * keys are strings or numbers.
 */
public interface Pickled {
    enum None implements Pickled {
        NONE
    }

    record Tuple(List<Object> items) implements Pickled {}

    /** The name of a class or a function. It is only ever compared with other names. */
    record Global(String name) implements Pickled {}

    /** Any device, since a file's devices are only labels. */
    enum Place implements Pickled {
        DEVICE
    }

    record Storage(Dtype dtype, MemorySegment bytes) implements Pickled {}

    /** Codes, with a scale and a zero point that are numbers or else tensors along an axis. */
    record Quantised(StoredTensor codes, Object scale, Object zero, int axis) implements Pickled {}

    /** An object of a class that the archive's code defines. */
    final class Instance implements Pickled {
        private final String className;
        private Object state;

        public Instance(String className, Object state) {
            this.className = className;
            this.state = state;
        }

        public String className() {
            return className;
        }

        /** The attributes by name, or else the argument of the class's {@code __setstate__}. */
        public Object state() {
            return state;
        }

        void setState(Object value) {
            state = value;
        }
    }
}
