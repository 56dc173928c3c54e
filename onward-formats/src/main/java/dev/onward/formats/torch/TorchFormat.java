package dev.onward.formats.torch;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.files.Mappings;
import dev.onward.formats.torch.archive.Zip;
import dev.onward.source.ModelFormat;
import dev.onward.source.Source;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** TorchScript and torch.export archives. */
public final class TorchFormat implements ModelFormat {
    private static final String CHECKPOINT = """
            this is a torch.save checkpoint, which holds weights but no graph. Build the model in Python, load the \
            checkpoint into it and export it:
              torch.export.save(torch.export.export(model.eval(), (example_input,)), "model.pt2")""";

    /** A checkpoint from before PyTorch 1.6 is a bare pickle that opens with a ten-byte magic number. */
    private static final String OLD_CHECKPOINT = "\u0080\u0002\u008a\n" + "l\u00fc\u009cF\u00f9 j\u00a8P\u0019";

    @Override
    public String name() {
        return "TorchScript, .pt2";
    }

    @Override
    public boolean recognises(byte[] start) {
        String text = new String(start, StandardCharsets.ISO_8859_1);
        return text.startsWith("PK\3\4") || text.startsWith(OLD_CHECKPOINT);
    }

    @Override
    public Source open(Path file, Limits limits) {
        return Mappings.keep(files -> files.parse(file, bytes -> open(bytes, files, limits)));
    }

    private static Source open(MemorySegment bytes, Mappings files, Limits limits) {
        if (bytes.byteSize() == 0 || bytes.get(ValueLayout.JAVA_BYTE, 0) != 'P') {
            throw new OnwardException(CHECKPOINT);
        }
        Zip zip = new Zip(bytes, limits);
        if (zip.has("byteorder") && !zip.text("byteorder").strip().equals("little")) {
            throw new OnwardException("expected a little-endian file, but found a big-endian one");
        }
        if (ExportArchive.recognises(zip)) {
            return new ExportArchive(zip).open(files);
        }
        if (zip.has("constants.pkl") && zip.has("data.pkl")) {
            return ScriptArchive.open(zip, files);
        }
        if (zip.has("model.json")) {
            return new LegacyArchive(zip).open(files);
        }
        throw new OnwardException(
                zip.has("data.pkl")
                        ? CHECKPOINT
                        : "expected a model, but found a zip archive that is neither TorchScript nor .pt2");
    }
}
