/** The public API of Onward. Start at {@link dev.onward.Model}. */
@SuppressWarnings("module") // The modules that may see the internals are compiled after this one.
module dev.onward.core {
    requires static transitive org.jspecify;
    requires static jdk.management;

    exports dev.onward;
    exports dev.onward.backend to
            dev.onward.cpu,
            dev.onward.cuda;
    exports dev.onward.ir to
            dev.onward.cpu,
            dev.onward.cuda,
            dev.onward.formats,
            dev.onward.vision;
    exports dev.onward.kernel to
            dev.onward.cpu,
            dev.onward.cuda;
    exports dev.onward.ops to
            dev.onward.cpu,
            dev.onward.cuda,
            dev.onward.formats,
            dev.onward.vision;
    exports dev.onward.passes to
            dev.onward.cpu,
            dev.onward.cuda;
    exports dev.onward.source to
            dev.onward.formats,
            dev.onward.vision;
    exports dev.onward.threads to
            dev.onward.cpu,
            dev.onward.cuda,
            dev.onward.vision;

    uses dev.onward.backend.DeviceProvider;
    uses dev.onward.backend.JpegDecoder;
    uses dev.onward.source.ModelFormat;

    provides dev.onward.backend.DeviceProvider with
            dev.onward.interpreter.InterpreterProvider;
}
