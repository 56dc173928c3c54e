package dev.onward.formats.torch;

import dev.onward.Limits;
import dev.onward.OnwardException;
import dev.onward.formats.torch.archive.Zip;
import dev.onward.source.ModelFiles;
import dev.onward.source.ModelFormat;
import dev.onward.source.Source;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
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
        Arena arena = Arena.ofShared();
        try (FileChannel channel = FileChannel.open(file)) {
            return open(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena), arena::close);
        } catch (IOException e) {
            arena.close();
            throw ModelFiles.unreadable(file, e);
        } catch (RuntimeException e) {
            arena.close();
            throw e instanceof OnwardException ? new OnwardException(file + ": " + e.getMessage(), e) : e;
        }
    }

    private static Source open(MemorySegment bytes, Runnable release) {
        if (bytes.get(ValueLayout.JAVA_BYTE, 0) != 'P') {
            throw new OnwardException(CHECKPOINT);
        }
        Zip zip = new Zip(bytes);
        if (zip.has("byteorder") && !zip.text("byteorder").strip().equals("little")) {
            throw new OnwardException("expected a little-endian file, but found a big-endian one");
        }
        if (ExportArchive.recognises(zip)) {
            return new ExportArchive(zip).open(release);
        }
        if (zip.has("constants.pkl") && zip.has("data.pkl")) {
            return ScriptArchive.open(zip, release);
        }
        if (zip.has("model.json")) {
            return new LegacyArchive(zip).open(release);
        }
        throw new OnwardException(
                zip.has("data.pkl")
                        ? CHECKPOINT
                        : "expected a model, but found a zip archive that is neither TorchScript nor .pt2");
    }
}
