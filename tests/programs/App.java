import java.util.HashMap;

/** Computes, allocates and calls through interfaces for args[0] seconds. */
public class App {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int fillHashMap() {
        HashMap<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 5000; i++)
            counts.merge("key" + i % 700, 1, Integer::sum);
        return counts.size();
    }

    public static void main(String[] args) {
        long endNs = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L, sum = 0;
        System.out.println(ProcessHandle.current().pid());
        while (System.nanoTime() < endNs)
            sum += fib(24) + fillHashMap();
        System.exit(sum > 0 ? 0 : 1);
    }
}
