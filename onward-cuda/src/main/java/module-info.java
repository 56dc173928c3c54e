/** Runs models on NVIDIA GPUs. It has no API of its own. */
module dev.onward.cuda {
    requires dev.onward.core;

    provides dev.onward.backend.DeviceProvider with
            dev.onward.cuda.CudaProvider;
    provides dev.onward.backend.JpegDecoder with
            dev.onward.cuda.jpeg.NvjpegDecoder;
}
