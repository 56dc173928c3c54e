package dev.onward.formats.torch.values;

import dev.onward.OnwardException;

/** Code that cannot run: an exception that it raises, or one that PyTorch would. It may name its place. */
public final class Failure extends OnwardException {
    private static final long serialVersionUID = 1;

    private final String place;
    private final transient Text text;

    public Failure(String place, Text text) {
        super(place + ": " + text);
        this.place = place;
        this.text = text;
    }

    public String place() {
        return place;
    }

    public Text text() {
        return text;
    }
}
