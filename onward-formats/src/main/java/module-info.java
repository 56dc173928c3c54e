/** Reads every model format and NumPy's files, fetches models from the Hugging Face hub, and writes traces. */
module dev.onward.formats {
    requires transitive dev.onward.core;
    requires com.fasterxml.jackson.core;
    requires com.google.protobuf;
    requires java.net.http;
    requires re2j;

    exports dev.onward.formats.hub;
    exports dev.onward.formats.npy;
    exports dev.onward.formats.trace;

    uses dev.onward.source.PixelDecoder;

    provides dev.onward.source.ModelFormat with
            dev.onward.formats.onnx.OnnxFormat,
            dev.onward.formats.torch.TorchFormat,
            dev.onward.formats.mxnet.MxnetFormat,
            dev.onward.formats.caffe2.Caffe2Format,
            dev.onward.formats.torch7.Torch7Format;
}
