package dev.onward.formats.onnx;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A protobuf message that is being written. */
final class Fields {
    private final UnknownFieldSet.Builder fields = UnknownFieldSet.newBuilder();

    Fields integer(int number, long value) {
        fields.mergeField(
                number, UnknownFieldSet.Field.newBuilder().addVarint(value).build());
        return this;
    }

    Fields bytes(int number, MemorySegment value) {
        fields.mergeLengthDelimitedField(number, ByteString.copyFrom(value.toArray(ValueLayout.JAVA_BYTE)));
        return this;
    }

    Fields string(int number, String value) {
        fields.mergeLengthDelimitedField(number, ByteString.copyFromUtf8(value));
        return this;
    }

    Fields message(int number, Fields value) {
        fields.mergeLengthDelimitedField(number, value.fields.build().toByteString());
        return this;
    }

    byte[] toByteArray() {
        return fields.build().toByteArray();
    }
}
