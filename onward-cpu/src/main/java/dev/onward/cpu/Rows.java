package dev.onward.cpu;

import dev.onward.backend.Binding;
import dev.onward.kernel.View;

/** A matrix of floats whose rows are {@code pitch} bytes apart. */
record Rows(long address, long pitch) {
    static Rows of(View view, int rowAxis, int alignment, Binding binding) {
        return new Rows(binding.address(view), binding.size(view.rowPitch(rowAxis, alignment)) * Float.BYTES);
    }

    long at(long row, long column) {
        return address + row * pitch + column * Float.BYTES;
    }
}
