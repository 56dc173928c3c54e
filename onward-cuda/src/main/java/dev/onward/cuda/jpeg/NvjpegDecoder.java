package dev.onward.cuda.jpeg;

import dev.onward.Device;
import dev.onward.backend.JpegDecoder;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Offers nvJPEG. Nothing native is loaded until a GPU is asked about. */
public final class NvjpegDecoder implements JpegDecoder {
    private final Map<Device, Optional<Nvjpeg>> libraries = new ConcurrentHashMap<>();

    @Override
    public boolean supports(Device device) {
        return device.kind() == Device.Kind.CUDA && library(device).isPresent();
    }

    @Override
    public Optional<Pixels> decode(Device device, byte[] file) {
        return library(device).flatMap(library -> library.decode(file));
    }

    private Optional<Nvjpeg> library(Device device) {
        return libraries.computeIfAbsent(device, _ -> Nvjpeg.find(device.ordinal()));
    }
}
