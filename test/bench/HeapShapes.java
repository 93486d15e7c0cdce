import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Heaps that are unlike the tree of the big-heap scenario. Usage: HeapShapes chain|maps|orders|network|arrays COUNT */
public final class HeapShapes {
    static final class DumpNow extends RuntimeException {}

    static final class Link {
        Link next;
    }

    enum Status { OPEN, PAID, SHIPPED }

    record Product(String name, long[] prices) {}

    record Line(Order order, Product product, Integer quantity) {}

    record Order(Session session, Status status, List<Line> lines) {}

    record Session(String id, Map<String, Object> attributes) {}

    static final class Account {
        String name;
        Account[] contacts;
    }

    static Link chain;
    static final List<Object> queue = new LinkedList<>();
    static final Map<String, Object> byName = new HashMap<>();
    static final Map<Long, Object> byNumber = new TreeMap<>();
    static final List<Object> arrays = new ArrayList<>();
    static final Map<String, Session> sessions = new ConcurrentHashMap<>();
    static final List<Product> products = new ArrayList<>();
    static Account firstAccount;
    static SoftReference<byte[]> cache;

    static void fillChains(int count) {
        for (int i = 0; i < count; i++) {
            Link link = new Link();
            link.next = chain;
            chain = link;
            if (i % 4 == 0) queue.add(new Object());
        }
    }

    static void fillMaps(int count) {
        Random random = new Random(1);
        for (int i = 0; i < count; i++) {
            long[] value = new long[random.nextInt(6)];
            byName.put("name-" + random.nextLong(), value);
            if (i % 2 == 0) byNumber.put(random.nextLong(), value);
        }
    }

    /** As in a web application: small collections, back references, constants and a shared catalogue. */
    static void fillOrders(int sessionCount) {
        Random random = new Random(1);
        for (int i = 0; i < sessionCount / 2; i++) products.add(new Product("product-" + i, new long[random.nextInt(9)]));
        for (int i = 0; i < sessionCount; i++) {
            Session session = new Session(Long.toHexString(random.nextLong()), new LinkedHashMap<>());
            session.attributes.put("user", "user-" + i);
            for (String key : List.of("cart", "last", "saved").subList(0, 1 + random.nextInt(3))) {
                Order order = new Order(session, Status.values()[random.nextInt(3)], new ArrayList<>());
                for (int line = random.nextInt(16); line >= 0; line--)
                    order.lines.add(new Line(order, products.get(random.nextInt(products.size())), random.nextInt(200)));
                session.attributes.put(key, order);
            }
            sessions.put(session.id, session);
        }
    }

    /** The worst case: every account has several referrers, chosen at random. */
    static void fillNetwork(int accountCount) {
        Random random = new Random(1);
        Account[] accounts = new Account[accountCount];
        for (int i = 0; i < accountCount; i++) accounts[i] = new Account();
        for (int i = 0; i < accountCount; i++) {
            accounts[i].name = "account-" + i;
            accounts[i].contacts = new Account[] {accounts[(i + 1) % accountCount],
                accounts[random.nextInt(accountCount)], accounts[random.nextInt(accountCount)]};
        }
        firstAccount = accounts[0];
    }

    /** Lengths on both sides of each power of two meet every form of arraylet. Hashing makes moved objects grow. */
    static void fillArrays(int largest) {
        for (int size = 1; size <= largest; size *= 2) {
            for (int offset : new int[] {-40, -24, -9, -1, 0, 1, 8, 1000}) {
                int length = Math.max(size + offset, 0);
                Object[] references = new Object[length / 4];
                if (references.length > 0) references[references.length - 1] = new Link();
                for (Object array : new Object[] {new byte[length], new long[length / 8], references}) {
                    arrays.add(array);
                    if (offset % 2 == 0) array.hashCode();
                }
            }
        }
        System.gc();
        cache = new SoftReference<>(new byte[largest]);
    }

    public static void main(String[] arguments) {
        int count = Integer.parseInt(arguments[1]);
        switch (arguments[0]) {
            case "chain": fillChains(count); break;
            case "maps": fillMaps(count); break;
            case "orders": fillOrders(count); break;
            case "network": fillNetwork(count); break;
            case "arrays": fillArrays(count); break;
            default: throw new IllegalArgumentException(arguments[0]);
        }
        try {
            throw new DumpNow();
        } catch (DumpNow dumped) {
            System.out.println("dumped");
        }
    }
}
