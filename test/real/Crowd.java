import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

/** Crowd IDLERS DUMPS: threads in awkward places, then that many dumps of the stopped JVM. Needs Java 21. */
public final class Crowd {
    static final class DumpNow extends RuntimeException {}
    static final class Hen { static { meet(); Egg.touch(); } static void touch() {} }
    static final class Egg { static { meet(); Hen.touch(); } static void touch() {} }

    /** Stops one of the threads that churn deep inside hot code. */
    record Tiring(int length) {
        @Override public String toString() {
            if (System.nanoTime() - began > 5_000_000_000L && Thread.currentThread().getName().equals("tiring")) rest();
            return "x".repeat(length);
        }
    }

    static final long began = System.nanoTime();
    static final CountDownLatch both = new CountDownLatch(2);
    static final int[] array = new int[1];
    static final ReentrantLock unwanted = new ReentrantLock();
    static volatile long sink;

    public static void main(String[] args) throws Throwable {
        start("hen", Hen::touch);
        start("egg", Egg::touch);
        start("array-owner", () -> { synchronized (array) { rest(); } });
        start("compiled-owner", () -> { for (int i = 20_000_000; ; i--) new Crowd().locked(new Object(), i == 0); });
        start("unwanted-owner", () -> { unwanted.lock(); rest(); });
        start("recursive", () -> descend(500));
        start("busy", Crowd::churn);
        start("tiring", Crowd::churn);
        Thread.ofVirtual().name("pinned").start(() -> { synchronized (Crowd.class) { rest(); } });
        Thread.ofVirtual().name("unmounted").start(() -> { for (int i = 0; i < 3_000_000; i++) sink += fibonacci(3); rest(); });
        for (int i = Integer.parseInt(args[0]); i > 0; i--) { int depth = i % 20; start("idler-" + i, () -> descend(depth)); }
        Thread.sleep(500);
        start("array-blocked", () -> { synchronized (array) { sink++; } });
        Thread.sleep(5000);
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            Thread.sleep(1000);
            try { throw new DumpNow(); } catch (DumpNow taken) { sink++; }
        }
        Runtime.getRuntime().halt(0);
    }

    synchronized void locked(Object inner, boolean stop) { synchronized (inner) { if (stop) rest(); sink += inner.hashCode(); } }
    static void descend(int depth) { if (depth == 0) rest(); else descend(depth - 1); }
    static void rest() { while (true) LockSupport.park(); }
    public static int fibonacci(int n) { return n < 2 ? new int[n + 1].length : fibonacci(n - 1) + fibonacci(n - 2); }

    static void meet() {
        both.countDown();
        try { both.await(); } catch (InterruptedException e) { throw new IllegalStateException(e); }
    }

    /** Streams, reflection, method handles and exceptions, which the JIT keeps compiling and inlining. */
    static void churn() {
        try {
            MethodHandle handle = MethodHandles.lookup().findStatic(Crowd.class, "fibonacci", MethodType.methodType(int.class, int.class));
            for (int round = 0; ; round++) {
                sink += (int) handle.invokeExact(12) + (int) Crowd.class.getMethod("fibonacci", int.class).invoke(null, 12);
                sink += IntStream.range(0, 50).mapToObj(i -> String.format("%d-%s", i, new Tiring(i))).sorted().filter(s -> s.matches(".*7-x+")).count();
                try { sink += Integer.parseInt("x" + round); } catch (NumberFormatException expected) { sink++; }
            }
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    static void start(String name, Runnable body) { new Thread(null, body, name, 1 << 17).start(); }
}
