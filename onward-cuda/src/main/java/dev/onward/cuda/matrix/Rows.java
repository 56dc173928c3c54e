package dev.onward.cuda.matrix;

import dev.onward.backend.Binding;
import dev.onward.backend.Claim;
import dev.onward.ir.Dim;
import dev.onward.kernel.View;

/** A view that is made of rows, with their pitch. That takes algebra to find, which is too slow for each new size. */
record Rows(View view, Dim pitch) {
    static Rows of(View view, Claim claim, Product product) {
        return new Rows(view, view.rowPitch(product.channelAxis(), claim.alignment()));
    }

    long address(Binding binding) {
        return binding.address(view);
    }

    long pitch(Binding binding) {
        return binding.size(pitch);
    }
}
