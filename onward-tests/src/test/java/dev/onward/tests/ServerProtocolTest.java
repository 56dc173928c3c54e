package dev.onward.tests;

import static dev.onward.tests.Served.query;
import static java.net.http.HttpRequest.BodyPublishers.ofByteArray;
import static java.net.http.HttpRequest.BodyPublishers.ofInputStream;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.Device;
import dev.onward.ElementType;
import dev.onward.LoadOptions;
import dev.onward.Model;
import dev.onward.Port;
import dev.onward.server.ServedModel;
import dev.onward.server.Server;
import dev.onward.server.ServerOptions;
import dev.onward.source.SourceModel;
import dev.onward.tests.Served.Reply;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the server takes and what it refuses. CI also calls it with NVIDIA's own client. */
class ServerProtocolTest {
    private static final String JSON_LENGTH = "Inference-Header-Content-Length";
    private static final String GOOD = query("FP32", "[2]", "[1.5,2]");

    @AutoClose
    private static final Served ECHO = new Served(Served.echo(null));

    private static void assertRefused(Reply reply, int status, String cause) {
        assertThat(reply.body()).startsWith("{'error':").contains(cause);
        assertThat(reply.status()).isEqualTo(status);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BOOL   | [2]   | [true,false]
            INT8   | [2]   | [-128,127]
            UINT8  | [2]   | [0,255]
            INT16  | [2]   | [-32768,32767]
            UINT16 | [1]   | [65535]
            INT32  | []    | [-2147483648]
            UINT32 | [1]   | [4294967295]
            INT64  | [2]   | [-9223372036854775808,9223372036854775807]
            UINT64 | [2]   | [0,18446744073709551615]
            FP16   | [2]   | [0.5,65504.0]
            BF16   | [1]   | [-3.0]
            FP32   | [2,3] | [0.1,-0.0,1.4E-45,NaN,Infinity,-Infinity]
            FP64   | [1]   | [0.30000000000000004]
            FP32   | [0,3] | []
            BYTES  | [2]   | ['','a b']
            """)
    void everyTypeComesBackExactly(String datatype, String shape, String data) {
        assertThat(ECHO.infer(query(datatype, shape, data)).body())
                .isEqualTo("{'model_name':'m','model_version':'1','outputs':[{'name':'y','datatype':'" + datatype
                        + "','shape':" + shape + ",'data':" + data + "}]}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'inputs':[{'name':'x','datatype':'INT32','shape':[2,2],'data':[[1,2],[3,4]]}]}
            {'inputs':[{'data':[1,2,3,4],'shape':[2,2],'datatype':'INT32','name':'x'}],'outputs':null}
            \uFEFF{'inputs':[{'data':[1,2,3,4],'shape':[2,2],'datatype':'INT32','name':'x'}]}
            {'more':{'a':[1]},'inputs':[{'name':'x','datatype':'INT32','shape':[2,2],'data':[1,2,3,4]}]}
            """)
    void theFormOfTheJsonDoesNotMatter(String json) {
        assertThat(ECHO.infer(json).body()).endsWith("'shape':[2,2],'data':[1,2,3,4]}]}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            FP32   | [3]   | [1,2]             | the input 'x': expected 3 elements for the shape [3], but found 2
            FP32   | [1]   | [1,2]             | expected 1 elements for the shape [1], but found 2
            FP32   | [3,2] | [[1,2,3],[4,5,6]] | expected 2 items on axis 1
            FP32   | [1]   | [null]            | expected a number, but found null
            FP32   | [-1]  | [1]               | expected a whole number from 0 for a size, but found -1
            FP32   | [4294967296,4294967296] | [] | but found too little
            FLOAT  | [1]   | [1]               | expected a datatype of [BOOL,
            INT8   | [1]   | [128]             | a whole number that INT8 holds, but found 128
            UINT32 | [1]   | [-1]              | a whole number that UINT32 holds, but found -1
            UINT64 | [1]   | [18446744073709551616] | a whole number that UINT64 holds
            INT64  | [1]   | [1.5]             | a whole number that INT64 holds, but found 1.5
            BOOL   | [1]   | [2]               | expected true or false
            BYTES  | [1]   | [2]               | expected a string
            """)
    void badDataIsRefusedWithItsCause(String datatype, String shape, String data, String cause) {
        assertRefused(ECHO.infer(query(datatype, shape, data)), 400, cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                         | expected an object for the request, but found nothing
            {'inputs':[                                | not valid JSON
            {} {}                                      | expected the end of the JSON
            {'inputs':[]}                              | the input 'x' is missing
            {'inputs':[{'name':'x'}]}                  | expected either data or binary_data_size
            {'inputs':[{'name':'x','data':[]}]}        | expected a datatype
            {'inputs':[@,@]}                           | the input 'x' is given twice
            {'inputs':[@],'outputs':[{'name':'z'}]}    | there is no output 'z'; the outputs are [y]
            {'inputs':[@],'parameters':{'sequence_id':7}} | sequences are not supported
            {'inputs':[{'parameters':{'shared_memory_region':'r'}}]} | shared memory is not supported
            """)
    void aBadRequestIsRefusedWithItsCause(String json, String cause) {
        String input = "{'name':'x','datatype':'FP32','shape':[],'data':[1]}";
        assertRefused(ECHO.infer(json.replace("@", input)), 400, cause);
    }

    private static Reply binary(String datatype, String shape, int statedBytes, String hex) {
        String json = "{'parameters':{'binary_data_output':true},'inputs':[{'name':'x','datatype':'" + datatype
                + "','shape':" + shape + ",'parameters':{'binary_data_size':" + statedBytes + "}}]}";
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        body.writeBytes(Served.json(json));
        body.writeBytes(HexFormat.of().parseHex(hex));
        return ECHO.post(ofByteArray(body.toByteArray()), JSON_LENGTH, Integer.toString(json.length()))
                .join();
    }

    private static String binaryPart(Reply reply) {
        return HexFormat.of()
                .formatHex(reply.body()
                        .substring(Integer.parseInt(reply.jsonLength()))
                        .getBytes(ISO_8859_1));
    }

    @ParameterizedTest
    @CsvSource({"FP32, [2], 0000c03f0100c07f", "BOOL, [2], 0100", "BYTES, [2], 0000000002000000c3a9"})
    void binaryDataComesBackExactly(String datatype, String shape, String hex) {
        assertThat(binaryPart(binary(datatype, shape, hex.length() / 2, hex))).isEqualTo(hex);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            FP32  | [2] | 4 | 00000000   | expected 8 bytes for FP32[2], but found 4
            FP32  | [2] | 8 | 00000000   | expected 8 bytes of binary data, but found 4
            FP32  | [1] | 4 | 0000000000 | expected 4 bytes after the JSON, but found 5
            BOOL  | [1] | 1 | 02         | expected a byte of 0 or 1
            BYTES | [1] | 5 | ffffffff00 | expected 1 strings
            BYTES | [1] | 5 | 01000000ff | expected UTF-8 text
            """)
    void badBinaryDataIsRefusedWithItsCause(String datatype, String shape, int stated, String hex, String cause) {
        assertRefused(binary(datatype, shape, stated, hex), 400, cause);
    }

    @Test
    void aBodyWithoutJsonIsTheOnlyInput() {
        Port x = Port.tensor("x", ElementType.INT16, -1, 2);
        try (Served served = new Served(Served.model(LoadOptions.on(Device.cpu()), x, (_, in) -> in.getFirst()))) {
            Reply reply = served.infer("abcdefgh", JSON_LENGTH, "0");
            assertThat(reply.body()).contains("'shape':[2,2]").endsWith("}abcdefgh");
            assertRefused(served.infer("abcde", JSON_LENGTH, "0"), 400, "expected 4 bytes for INT16[1, 2]");
            assertRefused(served.infer("abcd", JSON_LENGTH, "5"), 400, "expected 0 to 4");
            assertRefused(served.infer(GOOD), 400, "int16");
        }
    }

    @Test
    void aTypeThatTheProtocolLacksTravelsAsAWiderOne() {
        try (Served served = new Served(Served.echo(ElementType.FLOAT8E5M2))) {
            assertThat(served.get("/v2/models/m").body()).contains("{'name':'x','datatype':'FP32'");
            assertThat(served.infer(GOOD).body()).endsWith("'datatype':'FP32','shape':[2],'data':[1.5,2.0]}]}");
        }
    }

    @Test
    void aSequenceTravelsAsNumberedTensors() {
        Port x = new Port("x", Port.Kind.SEQUENCE, false, ElementType.INT32, null);
        Model model =
                Model.compile(SourceModel.of(List.of(x), List.of(x), (_, in) -> in), LoadOptions.on(Device.cpu()));
        String items = "[{'name':'x.0','datatype':'INT32','shape':[1],'data':[7]},"
                + "{'name':'x.1','datatype':'INT32','shape':[2],'data':[8,9]}]";
        try (Served served = new Served(model)) {
            assertThat(served.infer("{'id':'q','inputs':" + items + "}").body())
                    .endsWith("'id':'q','outputs':" + items + "}");
        }
    }

    @Test
    void noDamageToARequestIsAFaultOfTheServer() {
        Random random = new Random(1);
        byte[] good = Served.json("{'id':'a','parameters':{'timeout':0},'inputs':[{'data':[[1],[2]],'name':'x',"
                + "'datatype':'INT8','shape':[2,1]}],'outputs':[{'name':'y','parameters':{'classification':1}}]}");
        assertThat(ECHO.post(ofByteArray(good)).join().body()).endsWith("'shape':[1],'data':['2:1']}]}");
        byte[] signs = Served.json("{}[],:'09-.e \0");
        for (int i = 0; i < 400; i++) {
            byte[] damaged = good.clone();
            damaged[random.nextInt(good.length)] = signs[random.nextInt(signs.length)];
            Reply reply = ECHO.post(ofByteArray(damaged, 0, i % 4 == 0 ? random.nextInt(good.length) : good.length))
                    .join();
            assertThat(reply.status()).as(new String(damaged, ISO_8859_1)).isIn(200, 400, 504);
        }
    }

    private static byte[] gzip(byte[] bytes) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (GZIPOutputStream out = new GZIPOutputStream(packed)) {
            out.write(bytes);
        }
        return packed.toByteArray();
    }

    @ParameterizedTest
    @CsvSource({"0, 200", "1, 413", "9000000, 413"})
    void theLimitHoldsForPlainChunkedAndCompressedBodies(int excess, int status) throws IOException {
        byte[] body = Served.json(" ".repeat(Served.BODY_BYTES - GOOD.length() + excess) + GOOD);
        assertThat(List.of(
                        ECHO.post(ofByteArray(body)).join(),
                        ECHO.post(ofInputStream(() -> new ByteArrayInputStream(body)))
                                .join(),
                        ECHO.post(ofByteArray(gzip(body)), "Content-Encoding", "gzip")
                                .join()))
                .extracting(Reply::status)
                .containsOnly(status);
        ECHO.awaitMetric("onward_request_memory_bytes 0.0");
    }

    @Test
    void wrongPathsMethodsAndEncodingsAreNamed() {
        assertRefused(ECHO.get("/v2/models/n"), 404, "there is no model 'n'; the models are [m]");
        assertRefused(ECHO.get("/v2/models/m/versions/2/ready"), 404, "there is no version '2'");
        assertRefused(ECHO.get("/v1"), 404, "there is no /v1");
        assertRefused(ECHO.get(Served.INFER), 405, "expected POST, but found GET");
        assertRefused(ECHO.infer(GOOD, "Content-Encoding", "br"), 415, "'br'");
        assertRefused(ECHO.infer(GOOD, "Content-Encoding", "gzip"), 400, "cannot read the body as gzip");
    }

    @ParameterizedTest
    @CsvSource({
        "localhost, 200, onward",
        "'[::1]:80', 200, onward",
        "site.example, 403, answers only to localhost",
        "a b, 400, '{\"error\":'"
    })
    void withoutATokenOnlyLoopbackNamesAreAnswered(String host, int status, String text) throws IOException {
        try (Socket socket = ECHO.open("GET /v2 HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n")) {
            assertThat(new String(socket.getInputStream().readAllBytes(), ISO_8859_1))
                    .startsWith("HTTP/1.1 " + status)
                    .contains(text);
        }
    }

    @Test
    void aTokenGuardsEverythingButHealth() {
        String token = "0123456789abcdef";
        ServerOptions options = Served.options(token, 8, Served.PATIENCE);
        try (Served served = new Served(new ServedModel("m", Served.echo(null), 1, false), options)) {
            for (String path : List.of("/v2", "/v2/models/m", "/metrics", "/v2/health/../models/m")) {
                assertThat(served.get(path).status()).isIn(401, 404);
                assertThat(served.get(path, "Authorization", "Bearer " + token).status())
                        .isEqualTo(200);
            }
            assertRefused(served.infer(GOOD), 401, "Bearer");
            assertRefused(served.infer(GOOD, "Authorization", "Bearer " + token + "0"), 401, "Bearer");
            assertThat(served.infer(GOOD, "Authorization", "bearer " + token).status())
                    .isEqualTo(200);
            assertThat(served.get("/v2/health/ready").status()).isEqualTo(200);
        }
    }

    @Test
    void aWiderAddressNeedsAToken() {
        assertThatThrownBy(() -> new ServerOptions(new InetSocketAddress(0), null, 1, 1, 1, 1, Served.PATIENCE))
                .hasMessageContaining("needs a bearer token");
        assertThatThrownBy(() -> Served.options("", 1, Served.PATIENCE)).hasMessageContaining("at least 16");
    }

    @Test
    void aTakenPortIsNamed() {
        int port = ECHO.server.uri().getPort();
        InetSocketAddress taken = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        assertThatThrownBy(() -> new Server(new ServerOptions(taken, null, 1, 1, 1, 1, Served.PATIENCE)))
                .hasMessageContaining("cannot listen on port " + port);
    }
}
