/** NumPy's array files, {@code .npy} and {@code .npz}. */
@NullMarked
package dev.onward.formats.npy;

import org.jspecify.annotations.NullMarked;
