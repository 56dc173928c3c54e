package dev.onward.server;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.onward.Port;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/** What the server says of itself and its models. */
final class Metadata {
    /** Every model has this one version. */
    static final String VERSION = "1";

    private static final String[] EXTENSIONS = {"binary_tensor_data", "classification", "model_configuration"};

    private Metadata() {}

    static byte[] server() {
        return Json.object(out -> {
            out.writeStringField("name", "onward");
            String version = Metadata.class.getPackage().getImplementationVersion();
            out.writeStringField("version", Objects.requireNonNullElse(version, "unknown"));
            out.writeFieldName("extensions");
            out.writeArray(EXTENSIONS, 0, EXTENSIONS.length);
        });
    }

    static byte[] index(Collection<ServedModel> models) {
        return Json.write(out -> {
            out.writeStartArray();
            for (ServedModel model : models) {
                out.writeStartObject();
                out.writeStringField("name", model.name());
                out.writeStringField("version", VERSION);
                out.writeStringField("state", "READY");
                out.writeEndObject();
            }
            out.writeEndArray();
        });
    }

    static byte[] model(ServedModel served) {
        return Json.object(out -> {
            identify(out, served);
            out.writeFieldName("versions");
            out.writeArray(new String[] {VERSION}, 0, 1);
            ports(out, "inputs", served.model().inputs(), served, false);
            ports(out, "outputs", served.model().outputs(), served, false);
        });
    }

    /** Triton's form, in which the sizes of a model that batches leave out the first axis. */
    static byte[] configuration(ServedModel served) {
        return Json.object(out -> {
            identify(out, served);
            out.writeNumberField("max_batch_size", served.batches() ? served.batchRows() : 0);
            if (served.batches()) {
                out.writeObjectFieldStart("dynamic_batching");
                out.writeEndObject();
            }
            ports(out, "input", served.model().inputs(), served, true);
            ports(out, "output", served.model().outputs(), served, true);
        });
    }

    private static void identify(JsonGenerator out, ServedModel served) throws IOException {
        out.writeStringField("name", served.name());
        out.writeStringField("platform", "onward");
    }

    /** The protocol cannot say that a type or a rank is unknown, so those appear as the weights' type and as [-1]. */
    private static void ports(JsonGenerator out, String field, List<Port> ports, ServedModel served, boolean configured)
            throws IOException {
        out.writeArrayFieldStart(field);
        for (Port port : ports) {
            Datatype datatype = Datatype.carrying(
                    Objects.requireNonNullElse(port.type(), served.model().floatType()));
            long[] shape = port.shape() == null
                    ? new long[] {-1}
                    : port.shape().stream()
                            .skip(configured && served.batches() ? 1 : 0)
                            .mapToLong(Port.Size::value)
                            .toArray();
            out.writeStartObject();
            out.writeStringField("name", port.kind() == Port.Kind.SEQUENCE ? port.name() + ".0" : port.name());
            if (configured) {
                out.writeStringField("data_type", datatype.configured());
                if (field.equals("input")) {
                    out.writeStringField("format", "FORMAT_NONE");
                    out.writeBooleanField("optional", port.optional());
                }
            } else {
                out.writeStringField("datatype", datatype.name());
            }
            out.writeFieldName(configured ? "dims" : "shape");
            out.writeArray(shape, 0, shape.length);
            out.writeEndObject();
        }
        out.writeEndArray();
    }
}
