/** Tests of docs/reliability.md. With {@code -Donward.full=true} the long ones run their full counts. */
@NullMarked
package dev.onward.tests.reliability;

import org.jspecify.annotations.NullMarked;
