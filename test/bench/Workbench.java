import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** Workbench SOURCE...: runs javac, javadoc and jdeps in this JVM, loads the rest of the JDK's classes, and crashes. */
public final class Workbench {
    public static void main(String[] sources) throws Exception {
        for (String tool : new String[] {"javac", "javadoc"}) {
            String[] words = Stream.concat(Stream.of("-d", tool + "-output"), Stream.of(sources)).toArray(String[]::new);
            ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, words);
        }
        ToolProvider.findFirst("jdeps").orElseThrow().run(System.out, System.err, "javac-output");
        try (Stream<Path> files = Files.walk(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules"))) {
            files.filter(file -> file.toString().endsWith(".class")).forEach(Workbench::load);
        }
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((sun.misc.Unsafe) field.get(null)).putLong(16, 0);
    }

    static void load(Path file) {
        String name = file.subpath(2, file.getNameCount()).toString().replace('/', '.').replaceAll("\\.class$", "");
        try {
            Class.forName(name, false, Workbench.class.getClassLoader());
        } catch (ClassNotFoundException | LinkageError notForThisLoader) {
            // It is in a module that is not resolved.
        }
    }
}
