package dev.onward.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onward.backend.HostMemory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class TeamTest {
    @BeforeEach
    void retain() {
        Workers.retain();
    }

    @AfterEach
    void release() {
        Workers.release();
    }

    /** Runs two tasks that can finish only together, and gives each to the action with the caller's thread as 0. */
    private static void onTwoThreads(Team team, IntConsumer action) {
        CountDownLatch both = new CountDownLatch(2);
        team.run(2, 2, (_, thread) -> {
            both.countDown();
            while (both.getCount() > 0) {
                Thread.onSpinWait();
            }
            action.accept(thread);
        });
    }

    @Test
    void concurrentCallersRunEachTaskOnceWithinTheirThreads() {
        List<CompletableFuture<?>> callers = new ArrayList<>();
        try (ExecutorService executor = Executors.newFixedThreadPool(4)) {
            for (int threads = 1; threads <= 4; threads++) {
                int limit = threads;
                callers.add(CompletableFuture.runAsync(() -> runMany(limit), executor));
            }
        }
        callers.forEach(CompletableFuture::join);
    }

    private static void runMany(int threads) {
        Team team = new Team(threads);
        AtomicIntegerArray busy = new AtomicIntegerArray(threads);
        for (int round = 0; round < 2000; round++) {
            int[] runs = new int[round % 23];
            team.run(runs.length, 8, (task, thread) -> {
                assertThat(busy.incrementAndGet(thread)).isEqualTo(1);
                runs[task]++;
                busy.decrementAndGet(thread);
            });
            assertThat(Arrays.stream(runs).allMatch(count -> count == 1)).isTrue();
        }
    }

    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void whatAWorkerThrowsReachesTheCallerAndTheTeamWorksOn() {
        Team team = new Team(2);
        assertThatThrownBy(() -> onTwoThreads(team, thread -> {
                    if (thread == 1) {
                        throw new IllegalStateException("from the worker");
                    }
                }))
                .hasMessage("from the worker");
        AtomicInteger runs = new AtomicInteger();
        onTwoThreads(team, _ -> runs.incrementAndGet());
        assertThat(runs).hasValue(2);
    }

    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void aWorkerParksWhenIdleAndEndsWithTheLastUser() throws InterruptedException {
        Thread[] threads = new Thread[2];
        onTwoThreads(new Team(2), thread -> threads[thread] = Thread.currentThread());
        assertThat(threads[0]).isSameAs(Thread.currentThread());
        while (threads[1].getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        Workers.release();
        boolean alive = threads[1].isAlive();
        Workers.retain();
        assertThat(alive).isFalse();
    }

    @Test
    void smallWorkStaysOnTheCaller() {
        CpuStream stream = new CpuStream(Target.current(), 8, HostMemory.INSTANCE);
        assertThat(stream.threadsFor(1000)).isEqualTo(1);
        assertThat(stream.threadsFor(1_000_000_000)).isEqualTo(8);
    }
}
