package dev.onward;

import dev.onward.source.Contents;
import dev.onward.source.ModelFiles;
import dev.onward.source.Source;
import dev.onward.source.Unsupported;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * What a model's file holds. Nothing is compiled or run, and a file with unsupported operators can be inspected too.
 * {@link Model#plan} shows what the operators become.
 *
 * @param methods empty for an MXNet, Torch7 or Caffe2 file with unsupported operators
 * @param parameters how many elements of each type the stored tensors have
 * @param operators how often each occurs. For PyTorch files these are the calls in the code of each module, whether
 *     or not their branch is ever taken
 * @param refused whether the unsupported operators rule out the whole file, or only the calls that reach one
 */
public record Inspection(
        String format,
        List<Method> methods,
        Map<ElementType, Long> parameters,
        Map<String, Long> operators,
        List<String> unsupported,
        boolean refused) {
    public static Inspection of(Path file) {
        return of(file, Limits.DEFAULT);
    }

    public static Inspection of(Path file, Limits limits) {
        return Failures.translated(() -> {
            String format = ModelFiles.format(file).name();
            try (Source source = ModelFiles.open(file, limits)) {
                Contents contents = new Contents();
                source.count(contents);
                return of(format, source.methods(), contents, false);
            } catch (OnwardException e) {
                Unsupported refusal = Failures.cause(e, Unsupported.class).orElseThrow(() -> e);
                return of(format, refusal.methods(), refusal.contents(), true);
            }
        });
    }

    private static Inspection of(String format, List<Method> methods, Contents contents, boolean refused) {
        return new Inspection(
                contents.format().orElse(format),
                List.copyOf(methods),
                contents.parameters(),
                contents.operators(),
                contents.unsupported(),
                refused);
    }
}
