/** File handling that several formats share. */
@NullMarked
package dev.onward.formats.files;

import org.jspecify.annotations.NullMarked;
