import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Times a server on this machine with clients that each send one binary fp32 request after another. It uses bare
 * sockets, since an HTTP client would cost more than the server. The first half of the time is for warming.
 *
 * <pre>java tools/ServerLoad.java PORT MODEL INPUT=1x3x224x224 CLIENTS SECONDS</pre>
 */
final class ServerLoad {
    public static void main(String[] args) throws Exception {
        InetSocketAddress server = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
        ByteBuffer request = request(args[1], args[2].split("=")[0], args[2].split("=")[1].split("x"));
        int clients = Integer.parseInt(args[3]);
        double seconds = Double.parseDouble(args[4]) / 2;
        long from = System.nanoTime() + (long) (seconds * 1e9);
        long until = from + (long) (seconds * 1e9);
        Map<Integer, Integer> statuses = new ConcurrentHashMap<>();
        Callable<List<Long>> client = () -> {
            List<Long> times = new ArrayList<>();
            try (SocketChannel socket = SocketChannel.open(server).setOption(StandardSocketOptions.TCP_NODELAY, true)) {
                InputStream in = new BufferedInputStream(Channels.newInputStream(socket), 1 << 16);
                for (long start = System.nanoTime(); start < until; start = System.nanoTime()) {
                    socket.write(request.duplicate());
                    int status = readAnswer(in);
                    long end = System.nanoTime();
                    if (end > from && end < until) {
                        statuses.merge(status, 1, Integer::sum);
                        if (status == 200) {
                            times.add(end - start);
                        }
                    }
                }
            }
            return times;
        };
        List<Long> times = new ArrayList<>();
        try (ExecutorService threads = Executors.newFixedThreadPool(clients)) {
            for (Future<List<Long>> own : threads.invokeAll(Collections.nCopies(clients, client))) {
                times.addAll(own.get());
            }
        }
        Collections.sort(times);
        System.out.printf("statuses %s, %.0f answers a second", new TreeMap<>(statuses), times.size() / seconds);
        if (!times.isEmpty()) {
            System.out.printf(
                    ", median %.3f ms, p99 %.3f ms",
                    times.get(times.size() / 2) / 1e6, times.get(times.size() * 99 / 100) / 1e6);
        }
        System.out.println();
    }

    private static ByteBuffer request(String model, String input, String[] shape) {
        int bytes = Arrays.stream(shape).mapToInt(Integer::parseInt).reduce(Float.BYTES, Math::multiplyExact);
        String json = """
                {"parameters": {"binary_data_output": true}, "inputs": [{"name": "%s", "datatype": "FP32",
                "shape": %s, "parameters": {"binary_data_size": %d}}]}""".formatted(input, Arrays.toString(shape), bytes);
        String head = """
                POST /v2/models/%s/infer HTTP/1.1\r
                Host: localhost\r
                Inference-Header-Content-Length: %d\r
                Content-Length: %d\r
                \r
                %s""".formatted(model, json.length(), json.length() + bytes, json);
        ByteBuffer request = ByteBuffer.allocateDirect(head.length() + bytes).order(ByteOrder.LITTLE_ENDIAN);
        request.put(head.getBytes(ISO_8859_1));
        for (Random random = new Random(0); request.hasRemaining(); ) {
            request.putFloat(random.nextFloat());
        }
        return request.flip();
    }

    private static int readAnswer(InputStream in) throws IOException {
        int status = Integer.parseInt(line(in).split(" ")[1]);
        int length = 0;
        for (String header = line(in); !header.isEmpty(); header = line(in)) {
            length = header.startsWith("Content-Length: ") ? Integer.parseInt(header.split(" ")[1]) : length;
        }
        in.readNBytes(length);
        return status;
    }

    private static String line(InputStream in) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("the server closed the connection");
            }
            line.append((char) next);
        }
        return line.toString().strip();
    }
}
