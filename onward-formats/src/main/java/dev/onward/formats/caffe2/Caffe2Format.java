package dev.onward.formats.caffe2;

import com.google.protobuf.CodedInputStream;
import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.files.Message;
import dev.onward.formats.files.Pairing;
import dev.onward.source.ModelFormat;
import dev.onward.source.SourceModel;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Set;

/** Caffe2's {@code predict_net.pb} with its {@code init_net.pb}. Either file may be given. */
public final class Caffe2Format implements ModelFormat {
    private static final int NAME_TAG = 0x0A;
    private static final int OPERATOR_TAG = 0x12;

    /** The tags of an operator's inputs, outputs, name and type. */
    private static final Set<Integer> OPERATOR_STARTS = Set.of(0x0A, 0x12, 0x1A, 0x22);

    private static final int START_BYTES = 4096;

    @Override
    public String name() {
        return "Caffe2";
    }

    @Override
    public boolean recognises(byte[] start) {
        return startsLikeNet(start);
    }

    /** A net starts with its name, if it has one, and its first operator. An ONNX model starts with a number. */
    private static boolean startsLikeNet(byte[] start) {
        CodedInputStream in = CodedInputStream.newInstance(start);
        try {
            int tag = in.readTag();
            if (tag == NAME_TAG) {
                in.skipField(tag);
                tag = in.readTag();
            }
            return tag == OPERATOR_TAG && in.readRawVarint64() > 1 && OPERATOR_STARTS.contains(in.readTag());
        } catch (IOException _) {
            return false;
        }
    }

    private static Pairing pairing(Limits limits) {
        return new Pairing(
                new Pairing.Half("the graph (predict_net.pb)", bytes -> isNet(bytes, false, limits)),
                new Pairing.Half("the weights (init_net.pb)", bytes -> isNet(bytes, true, limits)),
                "(?i)init|predict|net|\\.\\w+$|[-_.]");
    }

    /** An init net holds nothing but fills. */
    private static boolean isNet(MemorySegment bytes, boolean ofWeights, Limits limits) {
        if (!startsLikeNet(
                bytes.asSlice(0, Math.min(bytes.byteSize(), START_BYTES)).toArray(ValueLayout.JAVA_BYTE))) {
            return false;
        }
        try {
            return Net.onlyFills(new Message(bytes, limits)) == ofWeights;
        } catch (OnwardException _) {
            // Either half may be the damaged one, which reading it will then report.
            return true;
        }
    }

    @Override
    public SourceModel open(Path file, Limits limits) {
        return Mappings.open(files -> {
            // A file that is damaged or too large says so itself, before its other half is looked for.
            files.parse(file, bytes -> new Message(bytes, limits).messages(2));
            Pairing.Pair pair = pairing(limits).of(file);
            Net init = files.parse(pair.weights(), bytes -> Net.read(new Message(bytes, limits)));
            return files.parse(pair.graph(), bytes -> new Caffe2Model(init, Net.read(new Message(bytes, limits))));
        });
    }
}
