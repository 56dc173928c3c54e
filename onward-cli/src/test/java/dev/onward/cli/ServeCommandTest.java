package dev.onward.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Calls that must end without serving. In an argument, @ stands for the example model. */
@Timeout(60)
class ServeCommandTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            @ @                    | 2 | two models are named 'model'; give one another name as NAME=
            a.b/c.d.onnx c.d=@     | 2 | two models are named 'c.d'
            100%.onnx              | 2 | '100%' cannot be a name in a URL
            life=@ --batch model   | 2 | with a name of [life]
            @ --batch model=0      | 2 | 1 to 1024 rows, but found 'model=0'
            @ --queue 0            | 2 | expected 1 to 4096 requests in the queue, but found 0
            @ --max-body 4096      | 2 | expected 1 to 1024 MiB
            @ --token-file missing | 1 | cannot read a token
            @ missing.onnx         | 1 | missing.onnx: there is no such file
            @ --batch model        | 1 | model cannot be batched: expected tensors whose first size is free
            """)
    void theCauseIsNamed(String arguments, int status, String cause) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        String line = "serve --port 0 " + arguments.replace("@", "../examples/life/model.onnx");
        assertThat(Main.execute(new PrintWriter(out), new PrintWriter(err), line.split(" ", -1)))
                .isEqualTo(status);
        assertThat(err.toString()).contains(cause);
        assertThat(out.toString()).isEmpty();
    }
}
