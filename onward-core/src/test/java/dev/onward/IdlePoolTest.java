package dev.onward;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class IdlePoolTest {
    @Test
    void whatABurstLeftIsDroppedWhileTheLatestStaysInUse() {
        List<String> dropped = new ArrayList<>();
        IdlePool<String> pool = new IdlePool<>(dropped::add);
        List.of("a", "b", "c").forEach(item -> pool.giveBack(item, 0));
        assertThat(pool.take()).isEqualTo("c");
        pool.giveBack("c", IdlePool.LONGEST_IDLE_NANOS);
        assertThat(dropped).isEmpty();
        for (int call = 1; call <= 5; call++) {
            assertThat(pool.take()).isEqualTo("c");
            pool.giveBack("c", call + IdlePool.LONGEST_IDLE_NANOS);
        }
        assertThat(dropped).containsExactly("a", "b");
    }
}
