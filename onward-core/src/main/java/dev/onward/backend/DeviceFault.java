package dev.onward.backend;

import dev.onward.OnwardException;

/** A failure of earlier work, which a device reports only when it is waited for. It already names its source. */
public final class DeviceFault extends OnwardException {
    private static final long serialVersionUID = 1;

    public DeviceFault(String message) {
        super(message);
    }
}
